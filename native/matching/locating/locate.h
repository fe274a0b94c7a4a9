#pragma once

#include <vector>

#include "matching/locating/correlation.h"

namespace vw::locating {

struct LocateOptions {
  ScaleRange scales;  // Of the search by correlation.
  bool only_upright;
  double least_score;
  size_t most_places;
};

struct Place {
  Transform map;
  double score;  // 1 for equal pixels, and a half at the limit of `mismatch`.
};

// Every instance of the template, best first. Correlation and keypoints propose places, and the
// pixels decide.
std::vector<Place> locate(const Template& wanted, const Pyramids& scene,
                          const LocateOptions& options);

}  // namespace vw::locating
