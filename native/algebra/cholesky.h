#pragma once

#include <cmath>
#include <cstddef>

namespace vw {

// Replaces the lower triangle of a symmetric n × n matrix by L, where the matrix is L Lᵀ. Returns
// false if a pivot is no more than `tolerance` times its diagonal entry: the matrix is singular.
inline bool cholesky_factor(double* matrix, size_t n, double tolerance) {
  for (size_t i = 0; i < n; ++i) {
    double* row = matrix + i * n;
    for (size_t j = 0; j <= i; ++j) {
      const double* earlier = matrix + j * n;
      double rest = row[j];
      for (size_t k = 0; k < j; ++k) rest -= row[k] * earlier[k];
      if (j == i && !(rest > tolerance * row[i])) return false;
      row[j] = j == i ? std::sqrt(rest) : rest / earlier[j];
    }
  }
  return true;
}

// Replaces b by the solution of L Lᵀ x = b.
inline void cholesky_solve(const double* factor, size_t n, double* b) {
  for (size_t i = 0; i < n; ++i) {
    for (size_t k = 0; k < i; ++k) b[i] -= factor[i * n + k] * b[k];
    b[i] /= factor[i * n + i];
  }
  for (size_t i = n; i-- > 0;) {
    b[i] /= factor[i * n + i];
    for (size_t k = 0; k < i; ++k) b[k] -= factor[i * n + k] * b[i];
  }
}

}  // namespace vw
