#pragma once

#include <cstdint>

#include "matching/transform.h"

namespace vw {

struct Canvas {
  size_t width;
  size_t height;
  uint8_t background;  // Of what lies outside the source.
};

// Redraws a picture of one or three channels. `back` takes the canvas's pixels to the source's, and
// holds where its depth is positive. Samples are bilinear, and where the picture shrinks, several
// are averaged so that it does not alias.
Matrix warp(Rows source, size_t channels, const Transform& back, const Canvas& canvas);

}  // namespace vw
