#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/error.h"
#include "runtime/matrix.h"

// Readers of the two plain formats that sharp lacks. They throw Damaged at anything wrong.
namespace vw {

struct Bitmap {
  size_t width = 0;
  size_t height = 0;
  size_t channels = 0;
  bool wide = false;
  Matrix pixels{};  // A row for each of the picture's. Left empty if there are too many pixels.

  // Returns false if the picture is over the limit. `least_row_bytes` of the file must remain for
  // each of its rows, so that a small file cannot claim much memory.
  bool allocate(size_t most_pixels, size_t remaining, size_t least_row_bytes) {
    require_intact(width > 0 && height > 0, "it has no pixels");
    if (width > most_pixels / height) return false;
    require_intact(least_row_bytes <= remaining / height, "it is cut short");
    pixels = Matrix(Element::kByte, height, width * channels * (wide ? 2 : 1));
    return true;
  }
};

// Windows and OS/2 bitmaps: 1 to 32 bits, with bit fields or run lengths.
Bitmap read_bmp(std::span<const uint8_t> file, size_t most_pixels);

// PBM, PGM and PPM, as text or binary.
Bitmap read_netpbm(std::span<const uint8_t> file, size_t most_pixels);

}  // namespace vw
