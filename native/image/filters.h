#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace vw {

// A Gaussian in the form that simd::blur_rows takes, cut off at three sigmas or kMostRadius.
class Blur {
 public:
  static constexpr int kMostRadius = 10;

  Blur() = default;
  explicit Blur(double sigma);

  int radius() const { return radius_; }
  std::span<const uint16_t> weights() const { return std::span(weights_).first(radius_ + 1); }

 private:
  int radius_ = 0;
  std::array<uint16_t, kMostRadius + 1> weights_{};
};

// Triangles of unit area at the given centres, which reach `reach` samples to either side.
// Output i is the weighted sum of `taps` of the `size` inputs, from first[i] on.
struct TriangleFilter {
  size_t taps;
  std::vector<size_t> first;
  std::vector<float> weights;

  TriangleFilter(std::span<const double> centres, double reach, size_t size);
};

}  // namespace vw
