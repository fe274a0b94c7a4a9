#pragma once

#include "features/colour_map.h"
#include "matching/transform.h"

namespace vw {

// How a reference looks where a map lays it over a photo. Lighting and white balance are allowed
// for.
struct Appearance {
  // Whether enough of its pattern lies within the photo to give the next.
  bool seen = false;
  float redrawn =
      0;  // How far the mean correlation of brightness, patch by patch, falls short of 1.
  // Whether both have colour, to give the last.
  bool coloured = false;
  float recoloured = 0;  // About the share of it that has another colour.
};

Appearance compare_appearance(const ColourMap& reference, const ColourMap& photo,
                              const Transform& to_photo);

}  // namespace vw
