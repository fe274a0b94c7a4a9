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

// Whether any pixel is less than opaque.
bool has_transparency(Rows pixels, const PixelFormat& format);

// How opaque each pixel is, as a grey image. It is empty if all are fully so.
Matrix to_opacity(Rows pixels, const PixelFormat& format);

// The same picture as `to_grey` gives, but in colour: three bytes a pixel, red first.
Matrix to_rgb(Rows pixels, const PixelFormat& format);

// What `to_rgb` gives, at another size.
Matrix to_rgb(Rows pixels, const PixelFormat& format, size_t width, size_t height);

// Resamples with a triangle filter, widened when shrinking so that nothing aliases.
Matrix resize(Rows grey, size_t width, size_t height);

// The same for bytes of colour. The result has red first, and no alpha.
Matrix resize(Rows colour, const PixelFormat& format, size_t width, size_t height);

}  // namespace vw
