#include <algorithm>
#include <cmath>
#include <vector>

#include "image/filters.h"
#include "image/grey.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "simd/linear.h"

namespace vw {
namespace {

TriangleFilter resampler(size_t from, size_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  std::vector<double> centres(to);
  for (size_t i = 0; i < to; ++i) centres[i] = (static_cast<double>(i) + 0.5) * step - 0.5;
  return {centres, std::max(1.0, step), from};
}

}  // namespace

Matrix resize(Rows grey, size_t width, size_t height) {
  require(width > 0 && height > 0, "an image cannot be resized to nothing");
  const TriangleFilter across = resampler(grey.dims, width);
  const TriangleFilter down = resampler(grey.count, height);
  Matrix resized(Element::kByte, height, width);
  parallel_blocks(height, block_for(grey.dims * 2), [&](size_t begin, size_t end) {
    std::vector<float> row(grey.dims);
    for (size_t y = begin; y < end; ++y) {
      std::ranges::fill(row, 0.0f);
      for (size_t tap = 0; tap < down.taps; ++tap) {
        simd::add_scaled(grey.bytes(down.first[y] + tap), down.weights[y * down.taps + tap],
                         grey.dims, row.data());
      }
      uint8_t* out = resized.bytes(y);
      for (size_t x = 0; x < width; ++x) {
        float sum = 0.5f;
        for (size_t tap = 0; tap < across.taps; ++tap) {
          sum += across.weights[x * across.taps + tap] * row[across.first[x] + tap];
        }
        out[x] = static_cast<uint8_t>(std::min(sum, 255.0f));
      }
    }
  });
  return resized;
}

}  // namespace vw
