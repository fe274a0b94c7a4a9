#include "image/colour_table.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {

void convert_colours(Matrix& rgb, Rows table) {
  const auto side = static_cast<size_t>(std::lround(std::cbrt(table.count)));
  require(table.is_bytes() && table.dims == 3 && side > 1 && side * side * side == table.count &&
              255 % (side - 1) == 0,
          "a colour table is a cube");
  const auto step = static_cast<uint32_t>(255 / (side - 1));
  const uint32_t reciprocal = 65536 / step + 1;
  const std::array<size_t, 3> strides{3 * side * side, 3 * side, 3};
  std::array<uint8_t, 256> cell, rest;
  for (uint32_t value = 0; value < 256; ++value) {
    cell[value] = static_cast<uint8_t>(std::min<size_t>(value / step, side - 2));
    rest[value] = static_cast<uint8_t>(value - cell[value] * step);
  }
  parallel_blocks(rgb.count(), block_for(rgb.dims() * 4), [&](size_t begin, size_t end) {
    for (uint8_t* pixel = rgb.bytes(begin); pixel < rgb.bytes(end); pixel += 3) {
      // Tetrahedral interpolation: from the cell's first corner along the axes, the farthest first.
      const uint8_t* corner = table.data;
      std::array<uint32_t, 3> axes;
      for (size_t c = 0; c < 3; ++c) {
        corner += cell[pixel[c]] * strides[c];
        axes[c] = static_cast<uint32_t>(uint32_t{rest[pixel[c]]} << 24 | strides[c]);
      }
      const uint32_t first = std::max(axes[0], std::max(axes[1], axes[2]));
      const uint32_t last = std::min(axes[0], std::min(axes[1], axes[2]));
      const uint32_t second = axes[0] ^ axes[1] ^ axes[2] ^ first ^ last;
      const uint8_t* one = corner + (first & 0xffffff);
      const uint8_t* two = one + (second & 0xffffff);
      const uint8_t* three = two + (last & 0xffffff);
      const uint32_t a = first >> 24, b = second >> 24, c = last >> 24;
      for (size_t i = 0; i < 3; ++i) {
        const uint32_t sum =
            (step - a) * corner[i] + (a - b) * one[i] + (b - c) * two[i] + c * three[i];
        pixel[i] = static_cast<uint8_t>((sum + step / 2) * reciprocal >> 16);
      }
    }
  });
}

}  // namespace vw
