#include "learning/calibration.h"

#include <algorithm>
#include <cmath>

#include "runtime/parallel.h"
#include "simd/linear.h"
#include "simd/statistics.h"

namespace vw {
namespace {

// A weak prior keeps the slope finite when every held-out sample is right, and sensible when few
// are held out.
constexpr double kUsualSlope = 4;
constexpr double kSlopePrior = 0.02;
constexpr double kOffsetPrior = 0.5;
constexpr double kLeastSlope = 0.05;

// Where an increasing function crosses zero.
template <class Function>
double find_root(double low, double high, const Function& function) {
  for (int step = 0; step < 20; ++step)
    (function((low + high) / 2) > 0 ? high : low) = (low + high) / 2;
  return (low + high) / 2;
}

double sigmoid(double value) {
  return 1 / (1 + std::exp(-value));
}

// One slope for all classes, so that the likeliest is the one with the highest decision.
Calibration fit_softmax(Rows decisions, std::span<const uint32_t> rows, const Targets& targets) {
  std::vector<float> scaled(targets.classes);
  double loss = 0;
  const auto gradient = [&](double slope) {
    checkpoint();
    double total = kSlopePrior * (slope - kUsualSlope);
    loss = 0;
    for (const uint32_t row : rows) {
      const float* own = decisions.floats(row);
      const size_t truth = targets.class_of(row);
      for (size_t i = 0; i < scaled.size(); ++i) scaled[i] = static_cast<float>(slope) * own[i];
      loss += targets.weights[truth] *
              (simd::softmax(scaled.data(), scaled.size()) - slope * own[truth]);
      total += targets.weights[truth] * (simd::dot(scaled.data(), own, scaled.size()) - own[truth]);
    }
    return total;
  };
  const auto slope = static_cast<float>(std::exp(
      find_root(std::log(kLeastSlope), 7, [&](double log) { return gradient(std::exp(log)); })));
  return {std::vector<float>(targets.classes, slope), std::vector<float>(targets.classes), loss};
}

// Newton's method, with steps halved until the loss falls.
void fit_sigmoid(Rows decisions, std::span<const uint32_t> rows, const Targets& targets,
                 size_t machine, Calibration& result) {
  struct Point {
    double slope, offset, loss, step_slope, step_offset;
  };
  const auto measure = [&](double slope, double offset) {
    checkpoint();
    double loss =
        (kSlopePrior * std::pow(slope - kUsualSlope, 2) + kOffsetPrior * offset * offset) / 2;
    double ga = kSlopePrior * (slope - kUsualSlope), gb = kOffsetPrior * offset;
    double aa = kSlopePrior, ab = 0, bb = kOffsetPrior;
    for (const uint32_t row : rows) {
      const double x = decisions.floats(row)[machine];
      const double z = slope * x + offset, p = sigmoid(z),
                   truth = targets.is_positive(row, machine);
      const double weight = targets.exclusive ? targets.weight(row, machine) : 1;
      loss += weight * (std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z))) - truth * z);
      ga += weight * (p - truth) * x;
      gb += weight * (p - truth);
      const double curve = weight * p * (1 - p);
      aa += curve * x * x;
      ab += curve * x;
      bb += curve;
    }
    const double determinant = aa * bb - ab * ab;
    return Point{slope, offset, loss, (ab * gb - bb * ga) / determinant,
                 (ab * ga - aa * gb) / determinant};
  };
  Point best = measure(1, 0);
  for (double size = 1, tries = 0; size > 1e-3 && tries < 60; ++tries) {
    const Point next = measure(std::max(kLeastSlope, best.slope + size * best.step_slope),
                               best.offset + size * best.step_offset);
    const double gain = best.loss - next.loss;
    size = gain > 0 ? 1 : size / 2;
    if (gain > 0) best = next;
    if (std::abs(gain) < 1e-6) break;
  }
  result.slopes.push_back(static_cast<float>(best.slope));
  result.offsets.push_back(static_cast<float>(best.offset));
  result.loss += best.loss;
}

}  // namespace

std::vector<int32_t> Targets::find_first_classes() const {
  std::vector<int32_t> firsts(samples());
  for (size_t i = 0; i < firsts.size(); ++i) {
    const uint8_t* row = &member[i * classes];
    firsts[i] = static_cast<int32_t>(std::find(row, row + classes, 1) - row);
  }
  return firsts;
}

float Targets::weight(size_t sample, size_t machine) const {
  if (exclusive) return weights[class_of(sample)];
  return is_positive(sample, machine) ? weights[machine] : 1;
}

Calibration Calibration::fit(Rows decisions, std::span<const uint32_t> rows,
                             const Targets& targets) {
  if (targets.exclusive && targets.machines() > 1) return fit_softmax(decisions, rows, targets);
  Calibration result;
  for (size_t machine = 0; machine < targets.machines(); ++machine)
    fit_sigmoid(decisions, rows, targets, machine, result);
  return result;
}

void to_scores(std::span<const float> decisions, const Calibration& calibration, bool exclusive,
               std::span<float> scores) {
  const bool calibrated = !calibration.slopes.empty();
  const bool shared = decisions.size() < scores.size();
  for (size_t i = 0; i < scores.size(); ++i) {
    const size_t machine = shared ? 0 : i;
    float score =
        calibrated ? calibration.slopes[machine] * decisions[machine] + calibration.offsets[machine]
                   : decisions[machine];
    if (shared && i == 0) score = -score;
    scores[i] = calibrated && (shared || !exclusive) ? static_cast<float>(sigmoid(score)) : score;
  }
  if (calibrated && exclusive && !shared) simd::softmax(scores.data(), scores.size());
}

}  // namespace vw
