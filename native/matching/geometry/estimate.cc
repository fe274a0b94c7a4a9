#include "matching/geometry/estimate.h"

#include <algorithm>
#include <iterator>
#include <numbers>
#include <numeric>

#include "algebra/vectors.h"
#include "matching/geometry/maps.h"

namespace vw::geometry {
namespace {

constexpr size_t kLeastSamples = 128;
// A plane with this share of the inliers can fill a whole sample, and so mislead the search.
constexpr double kDominantShare = 0.4;
// Enough to find such a plane among the inliers.
constexpr size_t kPlaneSamples = 256;
// A map's error has two dimensions, and holds the noise of both images.
constexpr float kPlaneTolerances = 2;
// Nearer to the plane than this many tolerances, a pair says nothing of depth.
constexpr float kParallaxTolerances = 3;
constexpr size_t kLeastDepthWitnesses = 6;
// An explanation with this share of another's inliers is as good.
constexpr double kRivalShare = 0.93;
// Of a pose's score over that of another. A lens's distortion alone can give a smaller one.
constexpr float kLeastLead = 0.03f;
// A focal length that is slightly off makes a turn look like this much travel past a plane.
constexpr double kLeastBaseline = 0.03;

bool has_share(const Fit& fit, double share, const Fit& of) {
  return static_cast<double>(fit.inliers.size()) >= share * static_cast<double>(of.inliers.size());
}

// Points along one line fix nothing but a similarity, and leave room for a few outliers to fit too.
bool is_one_line(const Estimator& estimator, const Subset& inliers) {
  constexpr size_t kTries = 8;
  const size_t most_off = std::min(2 * estimator.sample_size, inliers.size() / 3);
  const auto holds_in = [&](Vector3 (Pairs::*side)(uint32_t) const) {
    const auto point = [&](uint32_t i) { return (estimator.pairs.*side)(i); };
    for (size_t i = 1; i < std::min(kTries + 1, inliers.size()); ++i) {
      const Vector3 line = point(inliers[i - 1]).cross(point(inliers[i]));
      const double reach = 3 * estimator.tolerance * std::hypot(line.x, line.y);
      const size_t off = std::ranges::count_if(
          inliers, [&](uint32_t j) { return !(std::abs(line.dot(point(j))) < reach); });
      if (off <= most_off) return true;
    }
    return false;
  };
  // A plane that one image sees nearly edge on still has a map.
  return estimator.relation == Relation::kMap ? holds_in(&Pairs::a) && holds_in(&Pairs::b)
                                              : holds_in(&Pairs::a) || holds_in(&Pairs::b);
}

Estimate weigh(const Estimator& estimator, const Fit& fit, const EstimateOptions& options) {
  const Pairs& pairs = estimator.pairs;
  Estimate result;
  if (fit.inliers.empty()) return result;
  for (const uint32_t i : fit.inliers) result.inliers.push_back(pairs.rank(i));
  std::ranges::sort(result.inliers);
  result.witnesses = pairs.witnesses(fit.inliers);
  result.verified =
      result.witnesses >= options.least_inliers &&
      (options.map == Model::kSimilarity || !is_one_line(estimator, fit.inliers)) &&
      is_beyond_chance(result.witnesses, pairs.size() - fit.inliers.size() + result.witnesses,
                       estimator.sample_size,
                       pairs.chance(estimator.relation, fit.model, estimator.tolerance));
  if (estimator.relation == Relation::kMap)
    result.map = Transform{pairs.from_b().inverse() * fit.model * pairs.from_a()};
  return result;
}

// The pairs that lie well off a plane.
struct Parallax {
  Subset pairs;
  // That such a pair obeys an epipolar line only because it is too near the plane to miss it.
  double chance = 0;

  Parallax(const Estimator& estimator, const Fit& plane) {
    const std::vector<float> errors = estimator.pairs.errors(Relation::kMap, plane.model);
    for (uint32_t i = 0; i < errors.size(); ++i) {
      const float tolerances = std::sqrt(errors[i]) / estimator.tolerance;
      if (!(tolerances > kParallaxTolerances)) continue;
      pairs.push_back(i);
      chance += 2 / std::numbers::pi * std::asin(std::numbers::sqrt2 / tolerances);
    }
    chance /= static_cast<double>(std::max<size_t>(1, pairs.size()));
  }

  Subset obeying(const Fit& fit) const {
    Subset shared;
    std::ranges::set_intersection(pairs, fit.inliers, std::back_inserter(shared));
    return shared;
  }

  Fit best_fit(const Estimator& estimator, const Fit& plane, const Effort& effort) const {
    const Pairs off = estimator.pairs.only(pairs);
    const ParallaxEstimator epipoles(off, plane.model, kPlaneTolerances * estimator.tolerance);
    const Fit rough = ransac(epipoles, count_up(0, off.size()), effort);
    return rough.inliers.empty() ? rough : estimator.improve(rough.model);
  }

  // Fits that both hold the plane differ there only by noise, which can outweigh a few true pairs.
  bool prefers(const Estimator& estimator, const Fit& fit, const Fit& other) const {
    if (!has_share(fit, kRivalShare, other) || !has_share(other, kRivalShare, fit))
      return fit.score > other.score;
    const auto score_off_plane = [&](const Fit& each) {
      const std::vector<float> errors = estimator.pairs.errors(estimator.relation, each.model);
      float score = 0;
      for (const uint32_t i : obeying(each)) score += score_of(errors[i], estimator.tolerance);
      return std::pair(score, each.score);
    };
    return score_off_plane(fit) > score_off_plane(other);
  }

  // Whether more of them obey the fit than a free choice of the epipole would give.
  bool shows_depth(const Estimator& estimator, const Fit& fit) const {
    const Subset agreeing = obeying(fit);
    const size_t witnesses = estimator.pairs.witnesses(agreeing);
    const double anyway =
        estimator.pairs.chance(estimator.relation, fit.model, estimator.tolerance);
    return witnesses >= kLeastDepthWitnesses &&
           is_beyond_chance(witnesses, pairs.size() - agreeing.size() + witnesses,
                            ParallaxEstimator::kSampleSize, std::max(chance, anyway));
  }
};

// The fits that start from each of the plane's two motions, the better first.
std::array<Fit, 2> fits_of(const EpipolarEstimator& epipolar, const PlaneMotions& motions) {
  std::array<Fit, 2> fits;
  for (size_t i = 0; i < 2; ++i)
    fits[i] = epipolar.improve(epipolar.to_fundamental(motions.essentials[i]));
  if (fits[1].score > fits[0].score) std::swap(fits[0], fits[1]);
  return fits;
}

// Whether one fit is better than another by a margin, and by three deviations of what single pairs
// add to that margin.
bool is_clearly_better(const Estimator& estimator, const Fit& fit, const Fit& rival) {
  std::vector<float> gains(estimator.pairs.size());
  for (const auto& [each, sign] : {std::pair(&fit, 1.0f), std::pair(&rival, -1.0f)}) {
    const std::vector<float> errors = estimator.pairs.errors(estimator.relation, each->model);
    for (const uint32_t i : each->inliers)
      gains[i] += sign * score_of(errors[i], estimator.tolerance);
  }
  const float deviation =
      std::sqrt(std::inner_product(gains.begin(), gains.end(), gains.begin(), 0.0f));
  return fit.score - rival.score > std::max(3 * deviation, kLeastLead * fit.score);
}

void add_motion(Estimate& result, const EpipolarEstimator& epipolar, const Fit& fit,
                const EstimateOptions& options) {
  const Pairs& pairs = epipolar.pairs;
  if (!options.cameras) {
    result.fundamental = (pairs.from_b().transposed() * fit.model * pairs.from_a()).unit();
    return;
  }
  const Pose pose = epipolar.pose(fit);
  result.rotation = pose.rotation;
  result.translation = pose.translation;
  result.fundamental =
      (options.cameras->b.inverse().transposed() * pose.essential() * options.cameras->a.inverse())
          .unit();
}

// A plane fixes no fundamental matrix. With cameras it allows two poses, of which one may put part
// of it behind a camera, or miss its slight relief. Only then is the other the answer.
Estimate explain_plane(const EpipolarEstimator& epipolar, const MapEstimator& planar,
                       const Fit& plane, const EstimateOptions& options) {
  Estimate result = weigh(planar, plane, options);
  if (!result.verified || !options.cameras) return result;
  const Matrix3 turn = rotation_between(epipolar.rays(plane.inliers, plane.inliers.size()));
  if (has_share(planar.judge(epipolar.to_map(turn)), kRivalShare, plane)) {
    result.scene = Scene::kRotation;
    result.rotation = turn;
    return result;
  }
  const PlaneMotions motions(epipolar.between_rays(plane.model));
  if (!(motions.baseline >= kLeastBaseline)) return result;
  const auto [best, rival] = fits_of(epipolar, motions);
  const bool in_doubt = !is_clearly_better(epipolar, best, rival) &&
                        epipolar.pose(best).differs_from(epipolar.pose(rival));
  if (!in_doubt && has_share(best, kDominantShare, plane))
    add_motion(result, epipolar, epipolar.polish(best), options);
  return result;
}

Estimate estimate_motion(const Pairs& pairs, const Subset& pool, const Effort& effort,
                         const EstimateOptions& options) {
  const EpipolarEstimator epipolar(pairs, options.cameras, options.tolerance);
  const MapEstimator planar(pairs, Model::kHomography, kPlaneTolerances * options.tolerance);
  Fit fit = ransac(epipolar, pool, effort);
  // Pairs that obey a map exactly make every epipolar sample degenerate.
  const bool found = weigh(epipolar, fit, options).verified;
  Fit plane = found ? ransac(planar, fit.inliers, {16, kPlaneSamples, effort.seed})
                    : ransac(planar, pool, effort);

  if (!plane.inliers.empty() && has_share(plane, kDominantShare, fit)) {
    plane = planar.polish(plane);
    const Parallax parallax(epipolar, plane);
    const auto consider = [&](const Fit& rival) {
      if (parallax.prefers(epipolar, rival, fit)) fit = rival;
    };
    if (options.cameras) {
      std::ranges::for_each(fits_of(epipolar, PlaneMotions(epipolar.between_rays(plane.model))),
                            consider);
    } else {
      consider(parallax.best_fit(epipolar, plane, effort));
    }
    if (!parallax.shows_depth(epipolar, fit)) {
      Estimate flat = explain_plane(epipolar, planar, plane, options);
      // Among a handful of pairs, any four make a plane.
      if (flat.verified || has_share(plane, kRivalShare, fit)) return flat;
    }
  }
  if (fit.inliers.empty()) return {};
  fit = epipolar.polish(fit);
  Estimate result = weigh(epipolar, fit, options);
  result.scene = Scene::kDeep;
  if (result.verified) add_motion(result, epipolar, fit, options);
  return result;
}

}  // namespace

Estimate estimate(std::span<const WeightedPair> given, size_t likely, float a_pixel, float b_pixel,
                  const EstimateOptions& options) {
  const Pairs pairs(given, a_pixel, b_pixel, options.seed);
  const Subset pool = pairs.best(likely);
  const Effort effort{kLeastSamples, options.most_samples, options.seed};
  if (!options.map) return estimate_motion(pairs, pool, effort, options);
  const MapEstimator planar(pairs, *options.map, options.tolerance);
  const Fit fit = ransac(planar, pool, effort);
  return weigh(planar, fit.inliers.empty() ? fit : planar.polish(fit), options);
}

}  // namespace vw::geometry
