#include "matching/geometry/estimate.h"

#include <algorithm>
#include <iterator>
#include <numbers>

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
// A focal length that is slightly off makes a turn look like this much travel past a plane.
constexpr double kLeastBaseline = 0.03;

bool has_share(const Fit& fit, double share, const Fit& of) {
  return static_cast<double>(fit.inliers.size()) >= share * static_cast<double>(of.inliers.size());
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

  // Whether more of them obey the fit than a free choice of the epipole would give.
  bool shows_depth(const Estimator& estimator, const Fit& fit) const {
    Subset obeying;
    std::ranges::set_intersection(pairs, fit.inliers, std::back_inserter(obeying));
    const size_t witnesses = estimator.pairs.witnesses(obeying);
    const double anyway = estimator.pairs.chance(estimator.relation, fit.model, estimator.tolerance);
    return witnesses >= kLeastDepthWitnesses &&
           is_beyond_chance(witnesses, pairs.size() - obeying.size() + witnesses,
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
// of it behind a camera, and only then is the other the answer.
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
  const bool in_doubt =
      has_share(rival, kRivalShare, best) && epipolar.pose(best).differs_from(epipolar.pose(rival));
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
    Fit rival = options.cameras
                    ? fits_of(epipolar, PlaneMotions(epipolar.between_rays(plane.model)))[0]
                    : ransac(ParallaxEstimator(epipolar, plane.model), parallax.pairs,
                             {16, effort.most_samples, effort.seed});
    if (rival.score > fit.score) fit = std::move(rival);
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
