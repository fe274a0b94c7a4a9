#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "algebra/matrix3.h"
#include "matching/transform.h"
#include "simd/residuals.h"

namespace vw::geometry {

using simd::Relation;

// Numbers of pairs, ascending.
using Subset = std::vector<uint32_t>;

// A matrix, and how well the pairs obey it.
struct Fit {
  Matrix3 model{};
  float score = 0;
  Subset inliers;
};

simd::Coefficients to_floats(const Matrix3& matrix);

// What an inlier adds to a fit's score, as in simd/residuals.h.
inline float score_of(float error, float tolerance) {
  const float room = 1 - error / (tolerance * tolerance);
  return room * room * room;
}

// The distance beyond which the last refinement should ignore a pair. It follows the inliers'
// median error, so that exact points are fitted exactly and noisy ones are all used.
float noise_reach(std::span<const float> errors, const Subset& inliers, float tolerance);

// Point pairs in the form that the estimators work on. Coordinates are in working pixels from the
// middle of the points. The pairs are shuffled, so that the first few are a fair sample of all.
class Pairs {
 public:
  // `given` comes best first. A pixel is the side of a working one, in the image's own.
  Pairs(std::span<const WeightedPair> given, float a_pixel, float b_pixel, uint64_t seed);
  // Some of these pairs, in the same coordinates.
  Pairs only(const Subset& subset) const;

  size_t size() const { return ranks_.size(); }
  // A pair's position among those that were given.
  uint32_t rank(uint32_t i) const { return ranks_[i]; }
  Vector3 a(uint32_t i) const { return {ax_[i], ay_[i], 1}; }
  Vector3 b(uint32_t i) const { return {bx_[i], by_[i], 1}; }
  WeightedPair pair(uint32_t i) const { return {{ax_[i], ay_[i]}, {bx_[i], by_[i]}, weights_[i]}; }
  const std::vector<float>& weights() const { return weights_; }
  simd::PairArrays arrays(size_t begin, size_t end) const;

  // From each image's own pixels to these coordinates.
  const Matrix3& from_a() const { return from_a_; }
  const Matrix3& from_b() const { return from_b_; }
  // About how far the points lie from their middle.
  double spread() const { return spread_; }

  // The pairs that were given first.
  Subset best(size_t count) const;

  // Squared distances from obeying a matrix.
  std::vector<float> errors(Relation relation, const Matrix3& model) const;
  // `errors` are the model's own, or infinite for pairs that are ruled out.
  Fit fit(const Matrix3& model, std::span<const float> errors, float tolerance) const;

  // Pairs that share a spot in either image are one witness.
  size_t witnesses(const Subset& subset) const;
  // The share of wrongly joined points that obey the matrix all the same.
  double chance(Relation relation, const Matrix3& model, float tolerance) const;

 private:
  std::vector<uint32_t> ranks_;
  std::vector<float> ax_, ay_, bx_, by_, weights_;
  Matrix3 from_a_, from_b_;
  double spread_;
};

}  // namespace vw::geometry
