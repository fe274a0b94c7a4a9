#include "matching/geometry/pairs.h"

#include <algorithm>

#include "matching/verification.h"
#include "runtime/random.h"

namespace vw::geometry {
namespace {

// Medians, since an outlier may lie anywhere.
double median(std::vector<float> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

Matrix3 centring(std::span<const WeightedPair> pairs, Point WeightedPair::* side, double pixel) {
  std::vector<float> xs, ys;
  for (const WeightedPair& pair : pairs) {
    xs.push_back((pair.*side).x);
    ys.push_back((pair.*side).y);
  }
  return {{1 / pixel, 0, -median(xs) / pixel, 0, 1 / pixel, -median(ys) / pixel, 0, 0, 1}};
}

}  // namespace

simd::Coefficients to_floats(const Matrix3& matrix) {
  simd::Coefficients floats;
  std::ranges::copy(matrix, floats.begin());
  return floats;
}

float noise_reach(std::span<const float> errors, const Subset& inliers, float tolerance) {
  constexpr double kMedians = 8;
  std::vector<float> own;
  for (const uint32_t i : inliers) own.push_back(std::fmin(errors[i], tolerance * tolerance));
  const auto reach = static_cast<float>(kMedians * std::sqrt(median(std::move(own))));
  return std::clamp(reach, tolerance / 16, 2 * tolerance);
}

Pairs::Pairs(std::span<const WeightedPair> given, float a_pixel, float b_pixel, uint64_t seed)
    : ranks_(Random(seed).choose(given.size(), given.size())),
      from_a_(centring(given, &WeightedPair::from, a_pixel)),
      from_b_(centring(given, &WeightedPair::to, b_pixel)) {
  for (auto* values : {&ax_, &ay_, &bx_, &by_, &weights_})
    values->resize(size() + simd::kPairPadding);
  std::vector<float> distances(size());
  for (size_t i = 0; i < size(); ++i) {
    const auto& [from, to, weight] = given[ranks_[i]];
    const Vector3 a = from_a_ * Vector3{from.x, from.y, 1}, b = from_b_ * Vector3{to.x, to.y, 1};
    ax_[i] = static_cast<float>(a.x);
    ay_[i] = static_cast<float>(a.y);
    bx_[i] = static_cast<float>(b.x);
    by_[i] = static_cast<float>(b.y);
    weights_[i] = weight;
    distances[i] = static_cast<float>(a.length() + b.length()) / 2;
  }
  spread_ = std::max(1.0, median(std::move(distances)));
}

Pairs Pairs::only(const Subset& subset) const {
  Pairs part = *this;
  // A subset ascends, so each value moves toward the front. What stays behind is padding.
  const auto gather = [&](auto& values) {
    for (size_t i = 0; i < subset.size(); ++i) values[i] = values[subset[i]];
  };
  for (auto* values : {&part.ax_, &part.ay_, &part.bx_, &part.by_, &part.weights_}) gather(*values);
  gather(part.ranks_);
  part.ranks_.resize(subset.size());
  return part;
}

simd::PairArrays Pairs::arrays(size_t begin, size_t end) const {
  return {&ax_[begin], &ay_[begin], &bx_[begin], &by_[begin], end - begin};
}

Subset Pairs::best(size_t count) const {
  Subset subset;
  for (uint32_t i = 0; i < size(); ++i) {
    if (ranks_[i] < count) subset.push_back(i);
  }
  return subset;
}

std::vector<float> Pairs::errors(Relation relation, const Matrix3& model) const {
  std::vector<float> errors(size() + simd::kPairPadding);
  simd::pair_errors(relation, to_floats(model), arrays(0, size()), errors.data());
  errors.resize(size());
  return errors;
}

Fit Pairs::fit(const Matrix3& model, std::span<const float> errors, float tolerance) const {
  Fit fit{model, 0, {}};
  fit.inliers.reserve(size());
  for (uint32_t i = 0; i < size(); ++i) {
    if (!(errors[i] < tolerance * tolerance)) continue;
    fit.score += score_of(errors[i], tolerance);
    fit.inliers.push_back(i);
  }
  return fit;
}

size_t Pairs::witnesses(const Subset& subset) const {
  const auto spots = [&](const std::vector<float>& xs, const std::vector<float>& ys) {
    // Spots are counted from a corner.
    Point corner{0, 0};
    for (const uint32_t i : subset) corner = {std::min(corner.x, xs[i]), std::min(corner.y, ys[i])};
    std::vector<Point> points;
    for (const uint32_t i : subset) points.push_back({xs[i] - corner.x, ys[i] - corner.y});
    return count_spots(points, 1);
  };
  return std::min(spots(ax_, ay_), spots(bx_, by_));
}

// Each point of a is joined to the point of b that lies some places on in the shuffled order.
double Pairs::chance(Relation relation, const Matrix3& model, float tolerance) const {
  constexpr size_t kTrials = 8192;
  size_t trials = 1, hits = 1;
  for (size_t shift = 1; shift < size() && trials < kTrials; ++shift) {
    const simd::PairArrays shifted{ax_.data(), ay_.data(), &bx_[shift], &by_[shift],
                                   size() - shift};
    hits += simd::tally_errors(relation, to_floats(model), shifted, tolerance * tolerance).inliers;
    trials += shifted.count;
  }
  return static_cast<double>(hits) / static_cast<double>(trials);
}

}  // namespace vw::geometry
