#pragma once

#include "features/colour_map.h"
#include "matching/transform.h"

namespace vw {

// How a reference looks where a map lays it over a photo. Lighting and white balance are allowed
// for.
struct Appearance {
  // Whether enough of its pattern lies within the photo to give the next.
  bool seen = false;
  // How far the mean correlation of brightness, patch by patch, falls short of 1.
  float redrawn = 0;
  float replaced = 0;  // The share of the patches where the photo has another pattern.
  // Whether both have colour, to give the last two.
  bool coloured = false;
  float recoloured = 0;  // About the share of it that has another colour.
  float clashing = 0;    // The share that has another hue altogether.
};

Appearance compare_appearance(const ColourMap& reference, const ColourMap& photo,
                              const Transform& to_photo);

}  // namespace vw
