#pragma once

#include "features/features.h"
#include "image/mask.h"
#include "runtime/matrix.h"

namespace vw {

struct SiftOptions {
  bool root;
  float contrast;  // As OpenCV's contrastThreshold.
  float edge_ratio;
  bool favour_large;  // Strength is the response times the size, not the response alone.
  size_t most_features;
  // An image with fewer is topped up with fainter features, after being brightened or enlarged.
  size_t fewest_features;
  Mask mask{};  // Where keypoints may lie.
};

// Features come strongest first.
Features sift(Rows grey, const SiftOptions& options);

}  // namespace vw
