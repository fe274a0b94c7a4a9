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

// Gives descriptors to keypoints, whose coordinates may be those of another size of the image. A
// negative angle is replaced by the dominant direction.
Features describe_keypoints(Rows grey, Features given, bool root);

}  // namespace vw
