#pragma once

#include <optional>

#include "matching/locating/template.h"

namespace vw::locating {

// How a scene shows the template.
enum class Showing {
  kUpright,       // As a screen does: moved and enlarged, in its own colours.
  kPhotographed,  // From any side, and in other light.
};

struct Alignment {
  Transform map;
  Showing showing;
  double correlation;
};

// Moves a map to where the pixels agree best, from coarse to fine. It gives nothing if they hardly
// agree there.
std::optional<Alignment> align(const Template& wanted, const Pyramids& scene, Transform map,
                               Showing showing);

// Clears the mask where the grid leaves the scene, and returns the share of it that is left.
double keep_visible(Patch& mask, const Grid& in_scene, Extent scene);

}  // namespace vw::locating
