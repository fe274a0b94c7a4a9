#pragma once

#include "matching/locating/alignment.h"

namespace vw::locating {

// How much the scene differs from the template at a place, in the cell or the colour where it
// differs most. 0 is not at all, and 1 the most that drawing it anew, resampling and compression
// explain, or light and a lens for a photograph. Above `enough` it may be too low.
double mismatch(const Template& wanted, const Pyramids& scene, const Alignment& place,
                double enough);

}  // namespace vw::locating
