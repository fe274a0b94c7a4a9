#pragma once

#include <optional>

#include "matching/locating/template.h"

namespace vw::locating {

enum class Motion {
  kUpright,  // Moved and enlarged, as on a screen.
  kFree,     // Seen from any side.
};

struct Alignment {
  Transform map;
  Motion motion;
  double correlation;
};

// Moves a map to where the pixels agree best, from coarse to fine. It gives nothing if they hardly
// agree there.
std::optional<Alignment> align(const Template& wanted, const Pyramids& scene, Transform map,
                               Motion motion);

// Clears the mask where the grid leaves the scene, and returns the share of it that is left.
double keep_visible(Patch& mask, const Grid& in_scene, Extent scene);

}  // namespace vw::locating
