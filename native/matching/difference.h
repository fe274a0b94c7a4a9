#pragma once

#include <vector>

#include "matching/planes.h"

namespace vw {

// How two planes differ once both are blurred, in grey values.
struct PlaneDifference {
  // Of means over 3×3 pixels, less what is forgiven at edges.
  float peak = 0;
  float mean = 0;
  // The median where the picture is not flat, with nothing forgiven.
  float typical = 0;
  // The peak within each square of `cell` pixels a side, by rows.
  std::vector<uint8_t> cells;
  size_t cell = 1;
  size_t columns = 0;
};

// Compares at the smaller of the two sizes. Resampling and compression disturb edges most, so at
// each pixel `slack` times the range of values around it is forgiven.
PlaneDifference compare_planes(Rows a, Rows b, double sigma, float slack);

}  // namespace vw
