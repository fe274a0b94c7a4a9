#pragma once

#include "matching/locating/alignment.h"

namespace vw::locating {

// What proposed a place. Only keypoints are evidence enough to allow for other light and for glare:
// with those forgiven, any dark above any light would correlate with a landscape.
enum class Witness { kCorrelation, kKeypoints };

// How much the scene differs from the template at a place, in the cell or the colour where it
// differs most. 0 is not at all, and 1 the most that drawing it anew, resampling and compression
// explain, or light and a lens for a photograph. Above `enough` it may be too low.
double mismatch(const Template& wanted, const Pyramids& scene, const Alignment& place,
                Witness witness, double enough);

}  // namespace vw::locating
