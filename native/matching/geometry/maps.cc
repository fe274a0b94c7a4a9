#include "matching/geometry/maps.h"

#include <algorithm>
#include <utility>

namespace vw::geometry {

MapEstimator::MapEstimator(const Pairs& pairs, Model model, float tolerance)
    : Estimator(pairs, Relation::kMap, 2 + std::to_underlying(model), tolerance), model_(model) {}

void MapEstimator::solve(std::span<const uint32_t> sample, std::vector<Matrix3>& models) const {
  WeightedPair points[4];
  std::ranges::transform(sample, points, [&](uint32_t i) { return pairs.pair(i); });
  const std::span chosen(points, sample.size());
  const auto map = fit_transform(chosen, model_);
  if (map &&
      std::ranges::all_of(chosen, [&](const auto& pair) { return map->depth(pair.from) > 0; }))
    models.push_back({map->h});
}

Fit MapEstimator::judge(const Matrix3& map) const {
  return pairs.fit(map, pairs.errors(relation, map), tolerance);
}

// One round of least squares with Tukey's weights.
Matrix3 MapEstimator::refit(const Matrix3& map, float reach, size_t most_pairs) const {
  const std::vector<float> errors = pairs.errors(relation, map);
  std::vector<WeightedPair> near;
  for (uint32_t i = 0; i < pairs.size() && near.size() < most_pairs; ++i) {
    const float room = 1 - errors[i] / (reach * reach);
    if (!(room > 0)) continue;
    const auto share = static_cast<float>(room / map.row(2).dot(pairs.a(i)));
    near.push_back(pairs.pair(i));
    near.back().weight *= share * share;
  }
  const auto fitted = fit_transform(near, model_);
  return fitted ? Matrix3{fitted->h} : map;
}

Fit MapEstimator::improve(const Matrix3& map) const {
  constexpr size_t kEnoughPairs = 96;
  Matrix3 refitted = map;
  for (const float reach : {4.0f, 2.5f, 1.5f, 1.0f})
    refitted = refit(refitted, reach * tolerance, kEnoughPairs);
  return std::ranges::max(judge(map), judge(refitted), {}, &Fit::score);
}

Fit MapEstimator::polish(const Fit& fit) const {
  Matrix3 map = fit.model;
  for (int round = 0; round < 4; ++round)
    map =
        refit(map, noise_reach(pairs.errors(relation, map), fit.inliers, tolerance), pairs.size());
  return judge(map);
}

}  // namespace vw::geometry
