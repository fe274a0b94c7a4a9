#pragma once

#include <array>
#include <cstddef>
#include <span>

// How far pairs of points are from obeying a 3 × 3 matrix, with a lane for each pair. An error is
// a squared distance, to first order (Sampson). An error e below a limit scores (1 - e / limit)³,
// which is 1 less Tukey's loss.
namespace vw::simd {

// Every array is readable up to the next multiple of this, and a range begins at one.
inline constexpr size_t kPairPadding = 16;

struct PairArrays {
  const float* ax;
  const float* ay;
  const float* bx;
  const float* by;
  size_t count;
};

enum class Relation {
  kEpipolar,  // bᵀ M a = 0.
  kMap,       // b ∝ M a, with a positive factor.
};

using Coefficients = std::array<float, 9>;

struct Tally {
  float score;
  size_t inliers;
};

Tally tally_errors(Relation relation, const Coefficients& model, const PairArrays& pairs,
                   float limit);

// `errors` is padded too. One that is undefined is NaN or infinite.
void pair_errors(Relation relation, const Coefficients& model, const PairArrays& pairs,
                 float* errors);

inline constexpr size_t kMostDirections = 7;

// The Gauss-Newton equations for raising the score of an epipolar matrix along some directions.
struct NormalEquations {
  double score;
  double lower[kMostDirections][kMostDirections];
  double gradient[kMostDirections];
};

// There are five or seven directions. Each pair's share is multiplied by its weight.
NormalEquations epipolar_equations(const Coefficients& model,
                                   std::span<const Coefficients> directions,
                                   const PairArrays& pairs, const float* weights, float limit);

}  // namespace vw::simd
