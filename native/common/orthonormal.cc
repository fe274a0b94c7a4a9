#include "common/orthonormal.h"

#include <cmath>

#include "common/error.h"
#include "common/parallel.h"
#include "simd/linear.h"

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

}  // namespace vw
