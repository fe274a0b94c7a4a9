#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/matrix.h"

namespace vw {

// A grey image is a byte matrix: `count` is its height and `dims` its width.

// How the bytes of a picture are laid out.
struct PixelFormat {
  size_t width;
  size_t channels;  // Grey, grey and alpha, colour, or colour and alpha.
  bool wide;        // Samples have 16 bits.
  bool blue_first;
};

// Each row of `pixels` is one row of the picture, and may end in padding. Transparency is laid
// over white, or over black when that would hide the content. 16-bit samples that use little of
// their range are stretched.
Matrix to_grey(Rows pixels, const PixelFormat& format);

// Resamples with a triangle filter, widened when shrinking so that nothing aliases.
Matrix resize(Rows grey, size_t width, size_t height);

}  // namespace vw
