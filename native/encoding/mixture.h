#pragma once

#include <functional>
#include <vector>

#include "runtime/matrix.h"

namespace vw {

// Gaussians with diagonal covariances.
struct Mixture {
  std::vector<float> weights;
  Matrix means;
  Matrix variances;

  // By expectation-maximisation, from k-means.
  static Mixture learn(Rows points, size_t components, size_t iterations, uint64_t seed);

  size_t components() const { return weights.size(); }
  size_t dims() const { return means.dims(); }
};

// Sums points, weighted by their posteriors. Training and encoding both need just these.
class MomentCounter {
 public:
  explicit MomentCounter(const Mixture& mixture);

  // A row of moments is [x, x², 1], padded to whole vectors.
  size_t width() const { return round_up(2 * dims_ + 1, 16); }

  // Writes the points in [begin, end) to `out`, width() floats apart, and the group of each.
  using Source = std::function<void(size_t begin, size_t end, float* out, uint32_t* groups)>;

  struct Moments {
    Matrix sums;  // A row for each group and component.
    double log_likelihood = 0;
  };

  Moments count(size_t points, size_t groups, const Source& source) const;

 private:
  size_t dims_;
  size_t components_;
  Matrix coefficients_;  // A row of moments times this gives the logarithms of the joint densities.
};

}  // namespace vw
