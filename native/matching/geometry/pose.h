#pragma once

#include <array>
#include <span>

#include "matching/geometry/solvers.h"

namespace vw::geometry {

// Takes a point from the first camera's frame to the second's: X' = R X + t, with |t| = 1.
struct Pose {
  Matrix3 rotation;
  Vector3 translation;

  Matrix3 essential() const { return Matrix3::crossing(translation) * rotation; }

  // Whether two rays meet in front of both cameras. Those within `slack` radians of parallel meet
  // too far away to tell, and pass.
  bool sees(const RayPair& rays, double slack) const;

  // Whether the two differ by more than noise would explain.
  bool differs_from(const Pose& other) const;
};

// Of the four poses that an essential matrix allows, the one that sees most of the rays.
Pose pose_of(const Matrix3& essential, std::span<const RayPair> rays);

// The two motions that can give one homography between rays (Ma, Soatto, Košecká and Sastry 2004).
struct PlaneMotions {
  std::array<Matrix3, 2> essentials;
  double baseline;  // About the camera's travel, as a share of its distance from the plane.

  explicit PlaneMotions(const Matrix3& homography);
};

// The rotation that best turns the first rays onto the second (Kabsch 1976).
Matrix3 rotation_between(std::span<const RayPair> rays);

}  // namespace vw::geometry
