#include "matching/locating/patch.h"

#include <algorithm>
#include <cmath>

namespace vw::locating {
namespace {

constexpr double kLeastVariance = 1e-3;

void soften_along(const float* in, size_t step, size_t begin, size_t end, float* __restrict out) {
  for (size_t i = begin; i < end; ++i) {
    out[i] =
        (in[i - 2 * step] + in[i + 2 * step] + 4 * (in[i - step] + in[i + step]) + 6 * in[i]) / 16;
  }
}

}  // namespace

void soften(Patch& patch) {
  const size_t width = patch.width;
  if (width < 5 || patch.height < 5) return;
  std::vector<float> down = patch.values;
  soften_along(patch.values.data(), width, 2 * width, patch.size() - 2 * width, down.data());
  for (size_t row = 0; row < patch.size(); row += width)
    soften_along(down.data(), 1, row + 2, row + width - 2, patch.values.data());
}

Block::Block(const Patch& patch, const Patch& mask, size_t left, size_t top, size_t side) {
  for (size_t y = top; y < std::min(top + side, patch.height); ++y) {
    for (size_t x = left; x < std::min(left + side, patch.width); ++x) {
      const size_t i = y * patch.width + x;
      if (mask[i] == 0) continue;
      low = count == 0 ? patch[i] : std::min(low, patch[i]);
      high = count == 0 ? patch[i] : std::max(high, patch[i]);
      sum += patch[i];
      ++count;
    }
  }
}

Moments::Moments(const Patch& a, const Patch& b, const Patch& weights) {
  double total = 0, sum_a = 0, sum_b = 0, aa = 0, bb = 0, ab = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    const double own = weights[i], first = own * a[i], second = own * b[i];
    total += own;
    sum_a += first;
    sum_b += second;
    aa += first * a[i];
    bb += second * b[i];
    ab += first * b[i];
  }
  if (total == 0) return;
  weight = total;
  mean_a = sum_a / total;
  mean_b = sum_b / total;
  variance_a = std::max(0.0, aa / total - mean_a * mean_a);
  variance_b = std::max(0.0, bb / total - mean_b * mean_b);
  covariance = ab / total - mean_a * mean_b;
}

double Moments::correlation() const {
  if (std::min(variance_a, variance_b) < kLeastVariance) return 0;
  return covariance / std::sqrt(variance_a * variance_b);
}

double Moments::gain() const {
  return std::sqrt((variance_b + kLeastVariance) / (variance_a + kLeastVariance));
}

}  // namespace vw::locating
