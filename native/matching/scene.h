#pragma once

#include "matching/geometry/estimate.h"
#include "matching/geometry/support.h"
#include "matching/verification.h"

// Verification by sampling, for what the one similarity of a match cannot start: scenes with depth,
// steep views, and keypoints that have only a position.
namespace vw {

// An image with its features' frames. It has none if they are not known.
struct FramedView : View {
  std::span<const geometry::Frame> frames;
};

struct SceneOptions {
  geometry::EstimateOptions estimate;
  float least_coverage;
  // Whether a match that no neighbour supports can still be an inlier.
  bool lone_inliers = true;
};

struct SceneVerdict {
  Verdict verdict;  // Its transform counts only if the estimate has a map.
  geometry::Estimate estimate;
  std::vector<Point> points;  // Of each inlier in a, and then in b.
};

std::vector<geometry::Frame> frames_of(std::span<const Keypoint> keypoints);

// Whether tentative matches, best first, show one scene.
SceneVerdict judge_scene(const FramedView& a, const FramedView& b, std::vector<Match> matches,
                         const SceneOptions& options);

}  // namespace vw
