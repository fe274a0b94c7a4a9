#include "features/features.h"

#include <cmath>

namespace vw {

Keypoint mirror(Keypoint keypoint, size_t width) {
  keypoint.x = static_cast<float>(width - 1) - keypoint.x;
  keypoint.angle = std::fmod(540 - keypoint.angle, 360.0f);
  return keypoint;
}

Features mirror(const Features& features) {
  Features flipped{features.keypoints, Matrix::copy_of(features.descriptors.rows()), features.width,
                   features.height};
  for (size_t i = 0; i < flipped.keypoints.size(); ++i) {
    flipped.keypoints[i] = mirror(features.keypoints[i], features.width);
    mirror_descriptor(features.descriptors.bytes(i), flipped.descriptors.bytes(i));
  }
  return flipped;
}

void rescale(Features& features, size_t width, size_t height) {
  if (width == features.width && height == features.height) return;
  const float across = static_cast<float>(width) / static_cast<float>(features.width);
  const float down = static_cast<float>(height) / static_cast<float>(features.height);
  for (Keypoint& keypoint : features.keypoints) {
    keypoint.x = (keypoint.x + 0.5f) * across - 0.5f;
    keypoint.y = (keypoint.y + 0.5f) * down - 0.5f;
    keypoint.size *= std::sqrt(across * down);
  }
  features.width = width;
  features.height = height;
}

}  // namespace vw
