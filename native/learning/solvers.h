#pragma once

#include <memory>
#include <span>
#include <vector>

#include "learning/kernel.h"

namespace vw {

// Finds one two-class machine: decision(x) = bias + the sum of coefficient × kernel(sample, x).
class Solver {
 public:
  virtual ~Solver() = default;

  // `costs` is each sample's C, signed by its label; 0 leaves it out. A later call starts from the
  // last solution, and must have the same signs and no smaller costs.
  virtual void solve(std::span<const float> costs, double tolerance) = 0;

  // The decision for one of the samples, also one that was left out.
  virtual float decide(size_t sample) const = 0;

  std::vector<double> coefficients;
  double bias = 0;
};

// The hinge loss and a free bias, by sequential minimal optimisation, as in LIBSVM.
std::unique_ptr<Solver> make_kernel_solver(const Kernel& kernel, const Matrix& gram,
                                           std::span<const float> diagonal, size_t cache_bytes);

// The squared hinge loss, with the bias as a constant feature of 1, by dual coordinate descent
// (Hsieh et al. 2008), as in LIBLINEAR. It works on `gram` if there is one.
std::unique_ptr<Solver> make_linear_solver(const Samples& samples, const Matrix& gram,
                                           std::span<const float> diagonal, uint64_t seed);

}  // namespace vw
