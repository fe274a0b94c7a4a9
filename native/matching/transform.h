#pragma once

#include <array>
#include <optional>
#include <span>

#include "features/features.h"

namespace vw {

enum class Model { kSimilarity, kAffine, kHomography };

struct Point {
  float x;
  float y;
};

// A projective map of the plane: nine numbers by rows. The third coordinate of a mapped point is
// positive on the side of the horizon where the map holds.
struct Transform {
  std::array<double, 9> h = {1, 0, 0, 0, 1, 0, 0, 0, 1};

  double depth(Point p) const { return h[6] * p.x + h[7] * p.y + h[8]; }

  Point operator()(Point p) const {
    const double scale = 1 / depth(p);
    return {static_cast<float>((h[0] * p.x + h[1] * p.y + h[2]) * scale),
            static_cast<float>((h[3] * p.x + h[4] * p.y + h[5]) * scale)};
  }

  // The derivative at `p`: a 2 × 2 matrix by rows.
  std::array<float, 4> derivative(Point p) const;

  Transform inverse() const;

  // This map after `first`.
  Transform after(const Transform& first) const;
};

// The similarity that takes one keypoint onto another.
Transform similarity_between(const Keypoint& from, const Keypoint& to);

struct WeightedPair {
  Point from;
  Point to;
  float weight;
};

// The weighted least-squares map, or nothing if the pairs do not determine one. For a homography
// the error is the algebraic one, which is the distance times the point's depth.
std::optional<Transform> fit_transform(std::span<const WeightedPair> pairs, Model model);

}  // namespace vw
