#pragma once

#include "matching/geometry/ransac.h"

namespace vw::geometry {

// A similarity, an affine map or a homography, from the positions of points alone.
class MapEstimator final : public Estimator {
 public:
  MapEstimator(const Pairs& pairs, Model model, float tolerance);

  void solve(std::span<const uint32_t> sample, std::vector<Matrix3>& models) const override;
  Fit improve(const Matrix3& map) const override;
  // Tightens a fit to the precision that its inliers allow.
  Fit polish(const Fit& fit) const;
  Fit judge(const Matrix3& map) const;

 private:
  Matrix3 refit(const Matrix3& map, float reach, size_t most_pairs) const;

  Model model_;
};

}  // namespace vw::geometry
