#pragma once

#include <vector>

#include "features/scale_space.h"

namespace vw {

// No extremum lies this close to the edge of its octave.
inline constexpr int kBorder = 5;

// A refined extremum of the difference of Gaussians, in the pixels of its octave.
struct Extremum {
  int octave;
  int layer;
  float x;
  float y;
  float sigma;
  float response;      // As a share of the grey range.
  float strength = 0;  // What features are chosen by.

  bool operator==(const Extremum&) const = default;
};

struct ExtremumLimits {
  float response;
  float edge_ratio;
};

// Fills the octaves' kept layers and returns the extrema of all of them.
std::vector<Extremum> scan_octaves(Rows grey, const std::vector<Octave>& octaves,
                                   const ExtremumLimits& limits);

}  // namespace vw
