#pragma once

#include <array>

#include "simd/patches.h"

namespace vw {

// The dominant gradient directions around a point, in degrees, strongest first.
struct Orientations {
  int count = 0;
  std::array<float, 4> angles;
};

Orientations find_orientations(const simd::Patch& patch);

}  // namespace vw
