#include "image/filters.h"

#include <algorithm>
#include <cmath>

namespace vw {

Blur::Blur(double sigma) : radius_(std::min(kMostRadius, static_cast<int>(std::ceil(3 * sigma)))) {
  const auto tap = [&](int k) { return std::exp(-k * k / (2 * sigma * sigma)); };
  double total = 0;
  for (int k = -radius_; k <= radius_; ++k) total += tap(k);
  long rest = 65536;
  for (int k = 1; k <= radius_; ++k) {
    rest -= weights_[k] = static_cast<uint16_t>(std::lround(2 * 65536 * tap(k) / total));
  }
  weights_[0] = static_cast<uint16_t>(rest);
}

TriangleFilter::TriangleFilter(std::span<const double> centres, double reach, size_t size)
    : taps(std::min(size, static_cast<size_t>(std::ceil(2 * reach)))),
      first(centres.size()),
      weights(centres.size() * taps) {
  for (size_t i = 0; i < centres.size(); ++i) {
    first[i] = std::min(size - taps, static_cast<size_t>(std::max(0.0, centres[i] - reach + 1)));
    float* own = &weights[i * taps];
    float total = 0;
    for (size_t tap = 0; tap < taps; ++tap) {
      const double distance = std::abs(static_cast<double>(first[i] + tap) - centres[i]);
      total += own[tap] = static_cast<float>(std::max(0.0, 1 - distance / reach));
    }
    for (size_t tap = 0; tap < taps; ++tap) own[tap] /= total;
  }
}

}  // namespace vw
