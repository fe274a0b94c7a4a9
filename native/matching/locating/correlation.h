#pragma once

#include <vector>

#include "matching/locating/template.h"

namespace vw::locating {

struct ScaleRange {
  double least;
  double most;
};

// Upright places at which a coarse copy of the template correlates with the scene, best first. They
// are right to about a `coarse_step`.
std::vector<Transform> correlating_places(const Template& wanted, const Pyramids& scene,
                                          ScaleRange scales, size_t most_places);

}  // namespace vw::locating
