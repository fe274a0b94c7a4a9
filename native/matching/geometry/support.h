#pragma once

#include <array>
#include <span>
#include <vector>

#include "matching/transform.h"

namespace vw::geometry {

// A feature's own axes in its image: a 2 × 2 matrix by rows.
using Frame = std::array<float, 4>;

Frame frame_of(const Keypoint& keypoint);
Frame product(const Frame& m, const Frame& n);

struct FramedPair {
  Point a;
  Point b;
  Frame a_frame;
  Frame b_frame;
};

// Which pairs have neighbours that agree with them. A pair's two frames give an affine map, which
// on any smooth surface also holds nearby, while wrong pairs agree with nothing. Neighbours lie
// within the given reach in each image.
std::vector<bool> find_supported(std::span<const FramedPair> pairs, float a_reach, float b_reach);

}  // namespace vw::geometry
