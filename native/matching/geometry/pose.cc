#include "matching/geometry/pose.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace vw::geometry {

// With depths λ and μ, μ b = λ R a + t. Crossing that with b, or with R a, leaves one of them.
bool Pose::sees(const RayPair& rays, double slack) const {
  const Vector3 a = rotation * rays.a, b = rays.b, normal = b.cross(a);
  if (translation.cross(b).dot(normal) > 0 && translation.cross(a).dot(normal) > 0) return true;
  const double along = a.dot(b);
  return along > 0 && normal.dot(normal) < slack * slack * along * along;
}

bool Pose::differs_from(const Pose& other) const {
  constexpr double kDegree = std::numbers::pi / 180;
  return ((rotation * other.rotation.transposed()).trace() - 1) / 2 < std::cos(2 * kDegree) ||
         translation.dot(other.translation) < std::cos(5 * kDegree);
}

Pose pose_of(const Matrix3& essential, std::span<const RayPair> rays) {
  const Singular parts(essential);
  const Matrix3 quarter{{0, -1, 0, 1, 0, 0, 0, 0, 1}};
  const Matrix3 one = parts.u * quarter * parts.v.transposed();
  const Matrix3 other = parts.u * quarter.transposed() * parts.v.transposed();
  const Vector3 travel = parts.u.column(2);
  const Pose poses[] = {{one, travel}, {one, travel * -1}, {other, travel}, {other, travel * -1}};
  ptrdiff_t seen[4];
  std::ranges::transform(poses, seen, [&](const Pose& pose) {
    return std::ranges::count_if(rays, [&](const RayPair& each) { return pose.sees(each, 0); });
  });
  return poses[std::ranges::max_element(seen) - seen];
}

// Scaled to a middle singular value of 1, H = R + t nᵀ. It keeps the length of the vectors that lie
// in the plane, and there are two planes of such vectors.
PlaneMotions::PlaneMotions(const Matrix3& homography) {
  const Singular parts(homography);
  const Matrix3 h = homography * (1 / parts.values[1]);
  const double most = parts.values[0] / parts.values[1];
  const double least = std::abs(parts.values[2]) / parts.values[1];
  baseline = most - least;
  const Vector3 shared = parts.v.column(1);
  for (size_t i = 0; i < 2; ++i) {
    const Vector3 kept =
        (parts.v.column(0) * std::sqrt(std::max(0.0, 1 - least * least)) +
         parts.v.column(2) * ((i == 0 ? 1 : -1) * std::sqrt(std::max(0.0, most * most - 1))))
            .unit();
    const Vector3 normal = shared.cross(kept), turned = (h * shared).cross(h * kept);
    const Matrix3 rotation = Matrix3::of_columns(h * shared, h * kept, turned) *
                             Matrix3::of_columns(shared, kept, normal).transposed();
    essentials[i] = Pose{rotation, (h * normal + turned * -1).unit()}.essential();
  }
}

Matrix3 rotation_between(std::span<const RayPair> rays) {
  Matrix3 sum{};
  for (const auto& [a, b] : rays) sum = sum + Matrix3::outer(b.unit(), a.unit());
  const Singular parts(sum);
  return parts.u * parts.v.transposed();
}

}  // namespace vw::geometry
