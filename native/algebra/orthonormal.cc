#include "algebra/orthonormal.h"

#include <cmath>

#include "algebra/cholesky.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "simd/linear.h"
#include "simd/svm.h"

namespace vw {

Matrix random_orthonormal(size_t count, size_t dims, Random& random) {
  require(count <= dims, "there cannot be more orthonormal rows than dimensions");
  Matrix basis(Element::kFloat, count, dims);
  for (size_t i = 0; i < count; ++i) {
    checkpoint();
    float* row = basis.floats(i);
    for (size_t j = 0; j < dims; ++j) row[j] = static_cast<float>(random.normal());
    // Gram-Schmidt, twice: once leaves errors that grow with the number of rows.
    for (size_t step = 0; step < 2 * i; ++step) {
      const float* earlier = basis.floats(step % i);
      simd::add_scaled(earlier, -simd::dot(earlier, row, dims), dims, row);
    }
    const float scale = 1 / std::sqrt(simd::dot(row, row, dims));
    for (size_t j = 0; j < dims; ++j) row[j] *= scale;
  }
  return basis;
}

void whiten_rows(Matrix& rows, float ridge, Matrix* companion) {
  const size_t n = rows.count();
  std::vector<double> lower(n * n);
  parallel_for(n, [&](size_t i) {
    simd::precise_products(rows.floats(i), rows.rows().slice(0, i + 1), &lower[i * n]);
    lower[i * n + i] += ridge;
  });
  require(cholesky_factor(lower.data(), n, 1e-12), "the rows are not independent");
  for (Matrix* matrix : {&rows, companion}) {
    if (matrix == nullptr) continue;
    parallel_blocks(matrix->dims(), 256, [&](size_t begin, size_t end) {
      std::vector<double> rest(end - begin);
      for (size_t i = 0; i < n; ++i) {
        std::copy(matrix->floats(i) + begin, matrix->floats(i) + end, rest.begin());
        for (size_t j = 0; j < i; ++j)
          simd::add_scaled_to_doubles(matrix->floats(j) + begin, -lower[i * n + j], rest.size(),
                                      rest.data());
        std::ranges::transform(rest, matrix->floats(i) + begin, [&](double value) {
          return static_cast<float>(value / lower[i * n + i]);
        });
      }
    });
  }
}

}  // namespace vw
