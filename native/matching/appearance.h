#pragma once

#include "features/colour_map.h"
#include "matching/transform.h"

namespace vw {

// How a reference looks where a map lays it over a photo. Lighting and white balance are allowed
// for.
struct Appearance {
  bool seen = false;     // Whether enough of it lies within the photo.
  float likeness = 0;    // The correlation of brightness over all of it.
  float recoloured = 0;  // The share whose colour the photo has nowhere near.
  float redrawn = 0;     // The share of its patterned parts that show another pattern.
  float extra[6] = {};
};

Appearance compare_appearance(const ColourMap& reference, const ColourMap& photo,
                              const Transform& to_photo);

}  // namespace vw
