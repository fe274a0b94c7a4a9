#include "encoding/mixture.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "algebra/vectors.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "simd/statistics.h"
#include "vocabulary/kmeans.h"

namespace vw {
namespace {

constexpr size_t kBlock = 192;
constexpr size_t kPointsPerPart = 32 * kBlock;
constexpr size_t kMostParts = 16;
// Smaller posteriors are dropped, which leaves a few for each point.
constexpr float kLeastPosterior = 1e-4f;
// As a share of the data's own variance. Identical points would otherwise give none at all.
constexpr float kLeastVariance = 0.01f;

}  // namespace

MomentCounter::MomentCounter(const Mixture& mixture)
    : dims_(mixture.dims()),
      components_(mixture.components()),
      coefficients_(Matrix::zeros(width(), components_)) {
  for (size_t k = 0; k < components_; ++k) {
    double constant = std::log(mixture.weights[k]);
    for (size_t i = 0; i < dims_; ++i) {
      const double mean = mixture.means.floats(k)[i];
      const double variance = mixture.variances.floats(k)[i];
      coefficients_.floats(i)[k] = static_cast<float>(mean / variance);
      coefficients_.floats(dims_ + i)[k] = static_cast<float>(-0.5 / variance);
      constant -= (mean * mean / variance + std::log(2 * std::numbers::pi * variance)) / 2;
    }
    coefficients_.floats(2 * dims_)[k] = static_cast<float>(constant);
  }
  require_intact(simd::all_within(coefficients_.floats(0), width() * components_, 1e30f),
                 "the mixture is not a distribution");
}

MomentCounter::Moments MomentCounter::count(size_t points, size_t groups,
                                            const Source& source) const {
  std::vector<Moments> parts(std::clamp<size_t>(points / kPointsPerPart, 1, kMostParts));
  parallel_for(parts.size(), [&](size_t part) {
    Moments& own = parts[part];
    own.sums = Matrix::zeros(groups * components_, width());
    Matrix block = Matrix::zeros(kBlock, width());
    Matrix logits(Element::kFloat, kBlock, components_);
    std::vector<uint32_t> group_of(kBlock), likely(components_ + 16);
    const size_t end = points * (part + 1) / parts.size();
    for (size_t first = points * part / parts.size(); first < end; first += kBlock) {
      checkpoint();
      const size_t size = std::min(kBlock, end - first);
      source(first, first + size, block.floats(0), group_of.data());
      for (size_t i = 0; i < size; ++i) {
        simd::square(block.floats(i), dims_, block.floats(i) + dims_);
        block.floats(i)[2 * dims_] = 1;
        std::copy_n(coefficients_.floats(2 * dims_), components_, logits.floats(i));
      }
      simd::multiply_add(factor(block.rows()), factor(coefficients_.rows()),
                         {size, 2 * dims_, components_}, logits.floats(0), components_);
      for (size_t i = 0; i < size; ++i)
        own.log_likelihood += simd::softmax(logits.floats(i), components_);
      for (size_t i = 0; i < size; ++i) {
        const size_t count =
            simd::positions_above(logits.floats(i), components_, kLeastPosterior, likely.data());
        simd::add_scaled_to_rows(block.floats(i), width(), logits.floats(i), {likely.data(), count},
                                 own.sums.floats(group_of[i] * components_));
      }
    }
  });
  for (size_t part = 1; part < parts.size(); ++part) {
    simd::add_scaled(parts[part].sums.floats(0), 1, groups * components_ * width(),
                     parts[0].sums.floats(0));
    parts[0].log_likelihood += parts[part].log_likelihood;
  }
  return std::move(parts[0]);
}

Mixture Mixture::learn(Rows points, size_t components, size_t iterations, uint64_t seed) {
  const size_t dims = points.dims;
  const std::vector<float> mean = mean_row(points);
  std::vector<float> spread(dims, 1e-6f);
  for (size_t row = 0; row < points.count; ++row) {
    for (size_t i = 0; i < dims; ++i) {
      const float offset = points.floats(row)[i] - mean[i];
      spread[i] += offset * offset / static_cast<float>(points.count);
    }
  }
  Mixture mixture{std::vector<float>(components, 1 / static_cast<float>(components)),
                  cluster(points, components, 6, seed), Matrix(Element::kFloat, components, dims)};
  // With equal, round and narrow Gaussians, the first pass sees the clusters of k-means.
  std::fill_n(
      mixture.variances.floats(0), components * dims,
      0.2f * std::accumulate(spread.begin(), spread.end(), 0.0f) / static_cast<float>(dims));

  double previous = -HUGE_VAL;
  for (size_t pass = 0; pass < iterations; ++pass) {
    report_progress(static_cast<double>(pass) / static_cast<double>(iterations));
    const MomentCounter counter(mixture);
    const auto moments =
        counter.count(points.count, 1, [&](size_t begin, size_t end, float* out, uint32_t*) {
          for (size_t row = begin; row < end; ++row)
            points.copy_row(row, out + (row - begin) * counter.width());
        });
    for (size_t k = 0; k < components; ++k) {
      const float* sums = moments.sums.floats(k);
      const float mass = sums[2 * dims];
      mixture.weights[k] = (mass + 1) / static_cast<float>(points.count + components);
      for (size_t i = 0; i < dims && mass > 0.5f; ++i) {
        const float centre = mixture.means.floats(k)[i] = sums[i] / mass;
        mixture.variances.floats(k)[i] =
            std::max(sums[dims + i] / mass - centre * centre, kLeastVariance * spread[i]);
      }
    }
    const double likelihood = moments.log_likelihood / static_cast<double>(points.count);
    if (std::abs(likelihood - previous) < 1e-4 * static_cast<double>(dims)) break;
    previous = likelihood;
  }
  return mixture;
}

}  // namespace vw
