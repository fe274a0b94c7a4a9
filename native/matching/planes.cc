#include "matching/planes.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/parallel.h"
#include "simd/linear.h"
#include "simd/pixels.h"

namespace vw {
namespace {

constexpr size_t kLength = 64;
constexpr size_t kGridSide = 40;

// Cosines under a Hann window, one frequency a column.
std::vector<float> windowed_cosines() {
  std::vector<float> basis(kLength * kLength);
  for (size_t i = 0; i < kLength; ++i) {
    const double angle = std::numbers::pi * (static_cast<double>(i) + 0.5) / kLength;
    const double weight = std::pow(std::sin(angle), 2) * std::sqrt(16.0 / 3 / kLength);
    for (size_t k = 0; k < kLength; ++k)
      basis[i * kLength + k] =
          static_cast<float>(weight * std::cos(angle * static_cast<double>(k)));
  }
  return basis;
}

}  // namespace

Planes::Planes(Rows rgb) : luma(Element::kByte, rgb.count, rgb.dims / 3) {
  const size_t width = luma.dims();
  for (Matrix& plane : chroma)
    plane = Matrix(Element::kByte, divide_up(rgb.count, 2), divide_up(width, 2));
  parallel_blocks(chroma[0].count(), block_for(width), [&](size_t begin, size_t end) {
    for (size_t y = begin; y < end; ++y) {
      const std::array rows{2 * y, std::min(2 * y + 1, rgb.count - 1)};
      for (const size_t row : rows)
        simd::colour_to_grey(rgb.bytes(row), 3, false, width, luma.bytes(row));
      const uint8_t *upper = rgb.bytes(rows[0]), *lower = rgb.bytes(rows[1]);
      uint8_t *blueness = chroma[0].bytes(y), *redness = chroma[1].bytes(y);
      for (size_t x = 0; x < width; x += 2) {
        const size_t left = 3 * x, right = 3 * std::min(x + 1, width - 1);
        const auto sum = [&](size_t c) {
          return upper[left + c] + upper[right + c] + lower[left + c] + lower[right + c];
        };
        const int red = sum(0), green = sum(1), blue = sum(2);
        constexpr int kMiddle = (128 << 10) + 511;
        *blueness++ = static_cast<uint8_t>((kMiddle - 43 * red - 85 * green + 128 * blue) >> 10);
        *redness++ = static_cast<uint8_t>((kMiddle + 128 * red - 107 * green - 21 * blue) >> 10);
      }
    }
  });
}

std::vector<float> power_spectrum(Rows grey) {
  if (std::min(grey.count, grey.dims) < kLength) return {};
  // At the same places of the picture, whatever its size. No two share a row or a column.
  constexpr size_t kPlaces = kGridSide * kGridSide;
  const auto centre = [](size_t cell, size_t within, size_t size) {
    return std::clamp((cell * kGridSide + within) * size / kPlaces, kLength / 2,
                      size - kLength / 2);
  };
  std::vector<float> runs;
  for (size_t i = 0; i < kGridSide; ++i) {
    for (size_t j = 0; j < kGridSide; ++j) {
      const size_t x = centre(i, j, grey.dims), y = centre(j, i, grey.count);
      for (size_t k = 0; k < kLength; ++k) runs.push_back(grey.bytes(y)[x + k - kLength / 2]);
      for (size_t k = 0; k < kLength; ++k) runs.push_back(grey.bytes(y + k - kLength / 2)[x]);
    }
  }
  static const std::vector<float> basis = windowed_cosines();
  std::vector<float> amplitudes(runs.size()), power(kLength);
  simd::multiply_add({runs.data(), kLength}, {basis.data(), kLength},
                     {2 * kPlaces, kLength, kLength}, amplitudes.data(), kLength);
  for (size_t i = 0; i < amplitudes.size(); ++i)
    power[i % kLength] += amplitudes[i] * amplitudes[i] / (2 * kPlaces);
  return power;
}

}  // namespace vw
