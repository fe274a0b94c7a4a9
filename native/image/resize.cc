#include <algorithm>
#include <array>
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

template <size_t kChannels>
Matrix resample(Rows pixels, const PixelFormat& format, size_t width, size_t height) {
  require(width > 0 && height > 0, "an image cannot be resized to nothing");
  const TriangleFilter across = resampler(format.width, width);
  const TriangleFilter down = resampler(pixels.count, height);
  const size_t step = kChannels == 1 ? 1 : format.channels;
  Matrix resized(Element::kByte, height, kChannels * width);
  parallel_blocks(height, block_for(pixels.dims * 2), [&](size_t begin, size_t end) {
    std::vector<float> row(step * format.width);
    for (size_t y = begin; y < end; ++y) {
      std::ranges::fill(row, 0.0f);
      for (size_t tap = 0; tap < down.taps; ++tap) {
        simd::add_scaled(pixels.bytes(down.first[y] + tap), down.weights[y * down.taps + tap],
                         row.size(), row.data());
      }
      uint8_t* out = resized.bytes(y);
      for (size_t x = 0; x < width; ++x) {
        std::array<float, kChannels> sums;
        sums.fill(0.5f);
        for (size_t tap = 0; tap < across.taps; ++tap) {
          const float* pixel = &row[step * (across.first[x] + tap)];
          for (size_t c = 0; c < kChannels; ++c)
            sums[c] += across.weights[x * across.taps + tap] * pixel[c];
        }
        if (format.blue_first) std::swap(sums.front(), sums.back());
        for (const float sum : sums) *out++ = static_cast<uint8_t>(std::min(sum, 255.0f));
      }
    }
  });
  return resized;
}

}  // namespace

Matrix resize(Rows grey, size_t width, size_t height) {
  return resample<1>(grey, {grey.dims, 1, false, false}, width, height);
}

Matrix resize(Rows colour, const PixelFormat& format, size_t width, size_t height) {
  return resample<3>(colour, format, width, height);
}

}  // namespace vw
