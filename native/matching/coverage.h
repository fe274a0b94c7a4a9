#pragma once

#include <vector>

#include "matching/consensus.h"

namespace vw {

// The part of b that a covers under the map: a convex polygon in b's pixels, perhaps empty.
std::vector<Point> overlap(const View& a, const View& b, const Transform& map);

// The share of the overlap that the inliers explain, among the places where the images have
// features. A crop, or a cover amid clutter, explains most of it; a shared watermark or frame
// leaves the pictures themselves unexplained.
float coverage(const View& a, const View& b, const Consensus& consensus);

}  // namespace vw
