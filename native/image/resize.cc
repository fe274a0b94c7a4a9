#include <algorithm>
#include <cmath>
#include <vector>

#include "common/error.h"
#include "common/parallel.h"
#include "image/grey.h"
#include "simd/pixels.h"

namespace vw {
namespace {

// For each output position, the weights of `taps` inputs from `first` on.
struct Filter {
  size_t taps;
  std::vector<size_t> first;
  std::vector<float> weights;

  Filter(size_t from, size_t to) : first(to) {
    const double step = static_cast<double>(from) / static_cast<double>(to);
    const double reach = std::max(1.0, step);
    taps = std::min(from, static_cast<size_t>(std::ceil(2 * reach)));
    weights.resize(to * taps);
    for (size_t i = 0; i < to; ++i) {
      const double centre = (static_cast<double>(i) + 0.5) * step - 0.5;
      first[i] = std::min(from - taps, static_cast<size_t>(std::max(0.0, centre - reach + 1)));
      float* own = &weights[i * taps];
      float total = 0;
      for (size_t tap = 0; tap < taps; ++tap) {
        const double distance = std::abs(static_cast<double>(first[i] + tap) - centre);
        total += own[tap] = static_cast<float>(std::max(0.0, 1 - distance / reach));
      }
      for (size_t tap = 0; tap < taps; ++tap) own[tap] /= total;
    }
  }
};

}  // namespace

Matrix resize(Rows grey, size_t width, size_t height) {
  require(width > 0 && height > 0, "an image cannot be resized to nothing");
  const Filter across(grey.dims, width);
  const Filter down(grey.count, height);
  Matrix resized(Element::kByte, height, width);
  parallel_blocks(height, block_for(grey.dims * 2), [&](size_t begin, size_t end) {
    std::vector<float> row(grey.dims);
    for (size_t y = begin; y < end; ++y) {
      std::ranges::fill(row, 0.0f);
      for (size_t tap = 0; tap < down.taps; ++tap) {
        simd::add_weighted_bytes(grey.bytes(down.first[y] + tap), down.weights[y * down.taps + tap],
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
