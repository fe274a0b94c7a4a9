#pragma once

#include <array>
#include <cmath>
#include <cstddef>

// Vectors and matrices of three dimensions, in doubles.
namespace vw {

struct Vector3 {
  double x = 0;
  double y = 0;
  double z = 0;

  Vector3 operator+(Vector3 other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vector3 operator*(double scale) const { return {x * scale, y * scale, z * scale}; }
  double dot(Vector3 other) const { return x * other.x + y * other.y + z * other.z; }
  Vector3 cross(Vector3 other) const {
    return {y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x};
  }
  double length() const { return std::sqrt(dot(*this)); }
  Vector3 unit() const { return *this * (1 / length()); }
};

// By rows.
struct Matrix3 : std::array<double, 9> {
  static Matrix3 diagonal(double a, double b, double c) { return {{a, 0, 0, 0, b, 0, 0, 0, c}}; }
  static Matrix3 identity() { return diagonal(1, 1, 1); }
  static Matrix3 of_columns(Vector3 a, Vector3 b, Vector3 c) {
    return {{a.x, b.x, c.x, a.y, b.y, c.y, a.z, b.z, c.z}};
  }
  // [v]×, which takes w to v × w.
  static Matrix3 crossing(Vector3 v) { return {{0, -v.z, v.y, v.z, 0, -v.x, -v.y, v.x, 0}}; }
  // a bᵀ.
  static Matrix3 outer(Vector3 a, Vector3 b) { return of_columns(a * b.x, a * b.y, a * b.z); }
  // About `axis`, by its length in radians.
  static Matrix3 rotation(Vector3 axis);

  Vector3 row(size_t i) const { return {(*this)[3 * i], (*this)[3 * i + 1], (*this)[3 * i + 2]}; }
  Vector3 column(size_t i) const { return {(*this)[i], (*this)[3 + i], (*this)[6 + i]}; }
  Matrix3 transposed() const { return of_columns(row(0), row(1), row(2)); }
  double determinant() const { return row(0).dot(row(1).cross(row(2))); }
  double trace() const { return (*this)[0] + (*this)[4] + (*this)[8]; }
  double norm() const {
    return std::sqrt(row(0).dot(row(0)) + row(1).dot(row(1)) + row(2).dot(row(2)));
  }
  Matrix3 unit() const { return *this * (1 / norm()); }
  Matrix3 inverse() const;

  Vector3 operator*(Vector3 v) const { return {row(0).dot(v), row(1).dot(v), row(2).dot(v)}; }
  Matrix3 operator*(const Matrix3& other) const {
    return of_columns(*this * other.column(0), *this * other.column(1), *this * other.column(2));
  }
  Matrix3 operator*(double scale) const {
    return of_columns(column(0) * scale, column(1) * scale, column(2) * scale);
  }
  Matrix3 operator+(Matrix3 other) const {
    for (size_t i = 0; i < size(); ++i) other[i] += (*this)[i];
    return other;
  }
};

// A matrix as U diag(values) Vᵀ, largest value first. U and V are rotations, so the last value has
// the sign of the determinant.
struct Singular {
  Matrix3 u;
  std::array<double, 3> values;
  Matrix3 v;

  // The matrix needs a rank of at least 2.
  explicit Singular(const Matrix3& matrix);
};

}  // namespace vw
