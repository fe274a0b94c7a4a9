#pragma once

#include "features/sift.h"
#include "matching/scene.h"

namespace vw {

// A grey image at its working size, and the size that its coordinates refer to.
struct WorkingImage {
  Rows grey;
  size_t width;
  size_t height;
};

// Matches two images as cameras at a slant would have seen them (Morel and Yu 2009). Steeper views
// are added only while the pair is unverified (Mishkin, Matas and Perdoch 2015).
SceneVerdict match_tilted(const WorkingImage& a, const WorkingImage& b, const SiftOptions& sift,
                          float ratio, SceneOptions options);

}  // namespace vw
