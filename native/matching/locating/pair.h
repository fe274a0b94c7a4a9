#pragma once

#include "matching/locating/patch.h"

// Takes out the differences between a template and a scene that say nothing of what is shown.
namespace vw::locating {

// One plane of each, on one grid.
struct Pair {
  Patch wanted;
  Patch seen;
};

// Gives what shows through the template the mean value that the scene has there.
void match_background(Pair& pair, const Patch& opacity);

// Blurs the sharper of the two by the amount that makes them most alike.
void match_sharpness(Pair& pair, const Patch& mask);

// Gives the scene the template's contrast.
void match_contrast(Pair& pair, const Patch& mask);

// Gives the template's chroma the saturation and the white balance of a photograph, within reason.
// `luma` is the photograph's, and has `gain` times the template's contrast. The tint is a share of
// it.
void match_balance(Pair& chroma, const Patch& luma, const Patch& mask, double gain,
                   double most_tint);

}  // namespace vw::locating
