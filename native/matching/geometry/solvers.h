#pragma once

#include <span>
#include <vector>

#include "algebra/matrix3.h"

// The matrices M for which bᵀ M a = 0 holds for the fewest pairs that fix them. Coordinates should
// be near 1 in size. A degenerate sample gives none.
namespace vw::geometry {

struct RayPair {
  Vector3 a;
  Vector3 b;
};

// Appends up to three matrices of rank 2.
void solve_seven_points(std::span<const RayPair> sample, std::vector<Matrix3>& models);

// Appends up to ten essential matrices (Nistér 2004).
void solve_five_points(std::span<const RayPair> sample, std::vector<Matrix3>& models);

}  // namespace vw::geometry
