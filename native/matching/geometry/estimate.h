#pragma once

#include <optional>

#include "matching/geometry/epipolar.h"

namespace vw::geometry {

struct EstimateOptions {
  std::optional<Model> map;        // Without one, the scene may have depth.
  std::optional<Cameras> cameras;  // With them, the pose is sought too.
  float tolerance;                 // In working pixels.
  size_t least_inliers;
  size_t most_samples;
  uint64_t seed;
};

enum class Scene {
  kDeep,      // Only epipolar lines explain the pairs.
  kFlat,      // One map does: a plane, something far away, or a camera that only turned.
  kRotation,  // The cameras show that it only turned.
};

// What point pairs say of two views, in the images' own pixels. What they leave open is absent.
struct Estimate {
  bool verified = false;
  size_t witnesses = 0;
  std::vector<uint32_t> inliers;  // Positions among the pairs, ascending.
  Scene scene = Scene::kFlat;
  std::optional<Transform> map;
  std::optional<Matrix3> fundamental;
  std::optional<Matrix3> rotation;
  std::optional<Vector3> translation;
};

// The pairs come best first. Samples are drawn from the first `likely`, and all pairs judge them.
Estimate estimate(std::span<const WeightedPair> pairs, size_t likely, float a_pixel, float b_pixel,
                  const EstimateOptions& options);

}  // namespace vw::geometry
