#include <algorithm>
#include <cmath>

#include "learning/solvers.h"
#include "runtime/parallel.h"
#include "runtime/random.h"

namespace vw {
namespace {

constexpr size_t kMostEpochs = 1000;

// What a step needs to know of its sample, worked out once.
struct Term {
  uint32_t sample;
  float sign;
  float softness;
  float inverse_curvature;
};

class LinearSolver final : public Solver {
 public:
  LinearSolver(const Samples& samples, const Matrix& gram, std::span<const float> diagonal,
               uint64_t seed)
      : samples_(samples), gram_(gram), diagonal_(diagonal), random_(seed) {
    coefficients.resize(samples.count());
    if (gram.count() > 0) {
      products_.resize(samples.count());
    } else {
      weights_.resize(samples.dims());
    }
  }

  void solve(std::span<const float> costs, double tolerance) override {
    std::vector<Term> order;
    order.reserve(costs.size());
    for (uint32_t i = 0; i < costs.size(); ++i) {
      if (costs[i] == 0) continue;
      const float softness = 0.5f / std::abs(costs[i]);
      order.push_back(
          {i, std::copysign(1.0f, costs[i]), softness, 1 / (diagonal_[i] + 1 + softness)});
    }
    // Samples well outside the margin move to the back, and are checked again only at the end.
    size_t active = order.size();
    double margin = HUGE_VAL;
    for (size_t epoch = 0; epoch < kMostEpochs; ++epoch) {
      for (size_t i = active; i > 1; --i)
        std::swap(order[i - 1], order[(random_.next() >> 32) * i >> 32]);
      double highest = 0, lowest = 0;
      for (size_t at = 0; at < active; ++at) {
        if (at % 256 == 0) checkpoint();
        const auto [i, sign, softness, inverse_curvature] = order[at];
        if (at + 2 < active && gram_.count() == 0)
          prefetch(samples_.matrix->bytes(order[at + 2].sample),
                   std::min<size_t>(512, samples_.dims() * 4));
        const double alpha = sign * coefficients[i];
        const double slope = sign * decide(i) - 1 + softness * alpha;
        if (alpha == 0 && slope >= 0) {
          if (slope > margin) std::swap(order[at--], order[--active]);
          continue;
        }
        highest = std::max(highest, slope);
        lowest = std::min(lowest, slope);
        // Smaller slopes cannot keep the solver from stopping, and are not worth a pass over the
        // row.
        if (std::abs(slope) > tolerance / 16)
          move(i, sign * std::max(0.0, alpha - slope * inverse_curvature));
      }
      margin = highest > 0 ? highest : HUGE_VAL;
      if (highest - lowest > tolerance) continue;
      if (active == order.size()) break;
      active = order.size();
      margin = HUGE_VAL;
    }
  }

  float decide(size_t sample) const override {
    return static_cast<float>(
        bias + (gram_.count() > 0 ? products_[sample] : samples_.dot(sample, weights_.data())));
  }

 private:
  void move(size_t sample, double coefficient) {
    const double change = coefficient - std::exchange(coefficients[sample], coefficient);
    bias += change;
    if (gram_.count() > 0) {
      simd::add_scaled_to_doubles(gram_.floats(sample), change, products_.size(), products_.data());
    } else {
      samples_.add_to(sample, static_cast<float>(change), weights_.data());
    }
  }

  const Samples& samples_;
  const Matrix& gram_;
  std::span<const float> diagonal_;
  Random random_;
  std::vector<double> products_;  // Of the weights with each sample, kept up from the Gram matrix.
  std::vector<float> weights_;    // Or else the weights themselves.
};

}  // namespace

std::unique_ptr<Solver> make_linear_solver(const Samples& samples, const Matrix& gram,
                                           std::span<const float> diagonal, uint64_t seed) {
  return std::make_unique<LinearSolver>(samples, gram, diagonal, seed);
}

}  // namespace vw
