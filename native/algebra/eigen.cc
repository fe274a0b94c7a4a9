#include "algebra/eigen.h"

#include <algorithm>
#include <cmath>

#include "algebra/vectors.h"
#include "runtime/parallel.h"

namespace vw {

// One-sided Jacobi (Hestenes 1958): rotations that make the rows of A orthogonal leave each as an
// eigenvector times its eigenvalue. The same rotations of the identity give the unit vectors.
Eigen decompose_symmetric(Rows matrix) {
  const size_t n = matrix.count;
  float largest = 1e-30f;
  for (size_t i = 0; i < n; ++i) largest = std::max(largest, matrix.at(i, i));
  Matrix work = Matrix::zeros(n, 2 * n);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < n; ++j) work.floats(i)[j] = matrix.at(i, j) / largest;
    work.floats(i)[n + i] = 1;
  }
  bool rotated = true;
  for (int sweep = 0; sweep < 30 && std::exchange(rotated, false); ++sweep) {
    for (size_t i = 0; i < n; ++i) {
      checkpoint();
      for (size_t j = i + 1; j < n; ++j) {
        float* __restrict a = work.floats(i);
        float* __restrict b = work.floats(j);
        const double aa = simd::dot(a, a, n), bb = simd::dot(b, b, n), ab = simd::dot(a, b, n);
        if (std::abs(ab) <= 1e-6 * std::sqrt(aa * bb) + 1e-16) continue;
        rotated = true;
        const double angle = std::atan2(2 * ab, aa - bb) / 2;
        const auto c = static_cast<float>(std::cos(angle)), s = static_cast<float>(std::sin(angle));
        for (size_t k = 0; k < 2 * n; ++k) {
          const float x = a[k], y = b[k];
          a[k] = c * x + s * y;
          b[k] = c * y - s * x;
        }
      }
    }
  }

  std::vector<float> values(n);
  for (size_t i = 0; i < n; ++i)
    values[i] = largest * std::sqrt(simd::dot(work.floats(i), work.floats(i), n));
  std::vector<uint32_t> order = count_up(0, n);
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t i) { return values[i]; });
  Eigen result{{}, Matrix(Element::kFloat, n, n)};
  for (size_t i = 0; i < n; ++i) {
    result.values.push_back(values[order[i]]);
    std::copy_n(work.floats(order[i]) + n, n, result.vectors.floats(i));
  }
  return result;
}

}  // namespace vw
