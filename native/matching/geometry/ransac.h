#pragma once

#include <span>
#include <vector>

#include "matching/geometry/pairs.h"

namespace vw::geometry {

// A kind of matrix that some pairs are to obey.
class Estimator {
 public:
  const Pairs& pairs;
  const Relation relation;
  const size_t sample_size;
  const float tolerance;

  Estimator(const Pairs& pairs, Relation relation, size_t sample_size, float tolerance)
      : pairs(pairs), relation(relation), sample_size(sample_size), tolerance(tolerance) {}
  virtual ~Estimator() = default;

  // Appends the matrices that fit a sample exactly.
  virtual void solve(std::span<const uint32_t> sample, std::vector<Matrix3>& models) const = 0;
  // The best fit near a rough matrix.
  virtual Fit improve(const Matrix3& model) const = 0;
};

struct Effort {
  size_t least_samples;
  size_t most_samples;
  uint64_t seed;
};

// The best fit to all pairs, from samples of the `pool`. It has no inliers if there is none.
Fit ransac(const Estimator& estimator, const Subset& pool, const Effort& effort);

// Whether `witnesses` among `count` pairs are more than luck could give, where a wrong pair obeys
// with the given chance and `sample_size` pairs obey by construction (Moisan and Stival 2004).
bool is_beyond_chance(size_t witnesses, size_t count, size_t sample_size, double chance);

}  // namespace vw::geometry
