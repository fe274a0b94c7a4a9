#pragma once

#include <optional>

#include "matching/geometry/pose.h"
#include "matching/geometry/ransac.h"

namespace vw::geometry {

// The calibration matrices K, which take a ray to a pixel of the image's own.
struct Cameras {
  Matrix3 a;
  Matrix3 b;
};

// A fundamental matrix, or with cameras an essential one. Either way, the matrices that pass in and
// out are fundamental ones, in the coordinates of the pairs.
class EpipolarEstimator final : public Estimator {
 public:
  EpipolarEstimator(const Pairs& pairs, const std::optional<Cameras>& cameras, float tolerance);

  void solve(std::span<const uint32_t> sample, std::vector<Matrix3>& models) const override;
  Fit improve(const Matrix3& fundamental) const override;
  // Tightens a fit to the precision that its inliers allow.
  Fit polish(const Fit& fit) const;

  // From a matrix between rays to one between the pairs' points, and for a map also back.
  Matrix3 to_fundamental(const Matrix3& essential) const;
  Matrix3 to_map(const Matrix3& between_rays) const;
  Matrix3 between_rays(const Matrix3& map) const;

  // Of the first `most` pairs of a subset.
  std::vector<RayPair> rays(std::span<const uint32_t> subset, size_t most) const;
  Pose pose(const Fit& fit) const;

 private:
  RayPair rays(uint32_t i) const { return {to_a_ray_ * pairs.a(i), to_b_ray_ * pairs.b(i)}; }
  Matrix3 to_essential(const Matrix3& fundamental) const;
  Matrix3 refine(const Matrix3& fundamental, const float* weights, float reach, int steps) const;
  // Pairs that could only be seen behind a camera are no inliers.
  Fit judge(const Matrix3& fundamental, float reach) const;

  bool calibrated_;
  // Without cameras, these only bring the points to a size near 1.
  Matrix3 to_a_ray_;
  Matrix3 to_b_ray_;
};

// The fundamental matrices that agree with a plane's homography. Two pairs off the plane fix one
// (Chum, Werner and Matas 2005). It is given only such pairs, since the noise of those on the plane
// would drown their votes.
class ParallaxEstimator final : public Estimator {
 public:
  static constexpr size_t kSampleSize = 2;

  ParallaxEstimator(const Pairs& pairs, const Matrix3& plane, float tolerance)
      : Estimator(pairs, Relation::kEpipolar, kSampleSize, tolerance), plane_(plane) {}

  void solve(std::span<const uint32_t> sample, std::vector<Matrix3>& models) const override;
  // Refining needs the plane's pairs too, so it is left to the caller.
  Fit improve(const Matrix3& fundamental) const override {
    return pairs.fit(fundamental, pairs.errors(relation, fundamental), tolerance);
  }

 private:
  Matrix3 plane_;
};

}  // namespace vw::geometry
