#include <algorithm>
#include <cmath>

#include "learning/solvers.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

class KernelSolver : public Solver {
 public:
  KernelSolver(const Kernel& kernel, const Matrix& gram, std::span<const float> diagonal,
               size_t cache_bytes)
      : rows_(kernel, gram, cache_bytes),
        padded_(round_up(diagonal.size(), 8)),
        diagonal_(diagonal.begin(), diagonal.end()),
        labels_(padded_),
        lower_(padded_),
        upper_(padded_),
        errors_(padded_),
        freedoms_(padded_) {
    diagonal_.resize(padded_);
    coefficients.resize(padded_);
  }

  void solve(std::span<const float> costs, double tolerance) override {
    for (size_t i = 0; i < costs.size(); ++i) {
      lower_[i] = std::min(0.0f, costs[i]);
      upper_[i] = std::max(0.0f, costs[i]);
      const auto label = static_cast<float>((costs[i] > 0) - (costs[i] < 0));
      errors_[i] += label - std::exchange(labels_[i], label);
      set(i, coefficients[i]);
    }
    const simd::DualState state{freedoms_.data(), errors_.data(), diagonal_.data(), padded_};
    simd::Violation worst =
        simd::update_and_find_violation(state, diagonal_.data(), diagonal_.data(), 0);
    const size_t most_steps = std::max<size_t>(100000, 100 * padded_);
    for (size_t step = 0; worst.highest - worst.lowest > tolerance && step < most_steps; ++step) {
      if (step % 64 == 0) checkpoint();
      const size_t i = worst.rising;
      const float* first = rows_[i];
      const size_t j = simd::find_partner(state, worst, first);
      const double curvature =
          std::max(1e-12, double{diagonal_[i]} + diagonal_[j] - 2.0 * first[j]);
      const double headroom = upper_[i] - coefficients[i];
      const double legroom = coefficients[j] - lower_[j];
      const double move = std::min({(worst.highest - errors_[j]) / curvature, headroom, legroom});
      set(i, move == headroom ? upper_[i] : coefficients[i] + move);
      set(j, move == legroom ? lower_[j] : coefficients[j] - move);
      worst = simd::update_and_find_violation(state, first, rows_[j], move);
    }
    // With one class only, one of the two is infinite.
    const bool both = std::isfinite(worst.highest) && std::isfinite(worst.lowest);
    bias = both ? (worst.highest + worst.lowest) / 2 : std::isfinite(worst.highest) ? 1 : -1;
  }

  float decide(size_t sample) const override {
    return static_cast<float>(labels_[sample] - errors_[sample] + bias);
  }

 private:
  void set(size_t i, double value) {
    coefficients[i] = value;
    freedoms_[i] =
        (value < upper_[i] ? simd::kMayRise : 0) | (value > lower_[i] ? simd::kMayFall : 0);
  }

  KernelRows rows_;
  size_t padded_;
  std::vector<float> diagonal_, labels_;
  std::vector<double> lower_, upper_, errors_;
  std::vector<uint8_t> freedoms_;
};

}  // namespace

std::unique_ptr<Solver> make_kernel_solver(const Kernel& kernel, const Matrix& gram,
                                           std::span<const float> diagonal, size_t cache_bytes) {
  return std::make_unique<KernelSolver>(kernel, gram, diagonal, cache_bytes);
}

}  // namespace vw
