#include "algebra/matrix3.h"

#include <utility>

namespace vw {

// Rodrigues' formula.
Matrix3 Matrix3::rotation(Vector3 axis) {
  const double angle = axis.length();
  if (angle == 0) return identity();
  const Matrix3 turn = crossing(axis.unit());
  return identity() + turn * std::sin(angle) + turn * turn * (1 - std::cos(angle));
}

Matrix3 Matrix3::inverse() const {
  Matrix3 result = of_columns(row(1).cross(row(2)), row(2).cross(row(0)), row(0).cross(row(1)));
  const double scale = determinant();
  for (double& value : result) value /= scale;
  return result;
}

// Turns pairs of columns until all are orthogonal (one-sided Jacobi).
Singular::Singular(const Matrix3& matrix) {
  constexpr std::pair<size_t, size_t> kPairs[] = {{0, 1}, {0, 2}, {1, 2}};
  Vector3 left[] = {matrix.column(0), matrix.column(1), matrix.column(2)};
  Vector3 right[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  const double negligible = 1e-16 * matrix.norm() * matrix.norm();
  for (int sweep = 0, turns = 1; sweep < 20 && turns > 0; ++sweep) {
    turns = 0;
    for (const auto& [i, j] : kPairs) {
      const double shared = left[i].dot(left[j]);
      if (!(std::abs(shared) > negligible)) continue;
      ++turns;
      const double cotangent = (left[j].dot(left[j]) - left[i].dot(left[i])) / (2 * shared);
      const double tangent =
          1 / (cotangent + std::copysign(std::sqrt(1 + cotangent * cotangent), cotangent));
      const double c = 1 / std::sqrt(1 + tangent * tangent), s = c * tangent;
      for (Vector3* columns : {left, right}) {
        const Vector3 first = columns[i], second = columns[j];
        columns[i] = first * c + second * -s;
        columns[j] = first * s + second * c;
      }
    }
  }
  for (const auto& [i, j] : kPairs) {
    if (left[i].dot(left[i]) >= left[j].dot(left[j])) continue;
    std::swap(left[i], left[j]);
    std::swap(right[i], right[j]);
  }
  const Vector3 first = left[0].unit(), third = left[0].cross(left[1]).unit();
  u = Matrix3::of_columns(first, third.cross(first), third);
  v = Matrix3::of_columns(right[0], right[1], right[0].cross(right[1]));
  values = {left[0].length(), left[1].length(), third.dot(matrix * v.column(2))};
}

}  // namespace vw
