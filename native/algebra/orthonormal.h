#pragma once

#include "runtime/matrix.h"
#include "runtime/random.h"

namespace vw {

// `count` orthonormal rows of width `dims`, drawn uniformly.
Matrix random_orthonormal(size_t count, size_t dims, Random& random);

// Replaces the rows A by L⁻¹A, where LLᵀ = AAᵀ + ridge × I, which with no ridge makes them
// orthonormal. The rows of `companion`, if there is one, are changed in the same way.
void whiten_rows(Matrix& rows, float ridge, Matrix* companion);

}  // namespace vw
