#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/matrix.h"
#include "simd/linear.h"

// Small operations on vectors and matrices that several stages need.
namespace vw {

// begin, begin + 1, ... up to end - 1.
std::vector<uint32_t> count_up(size_t begin, size_t end);

std::vector<float> mean_row(Rows rows);

// A vector of zeros stays so.
void scale_to_unit(float* values, size_t count);

// Replaces each value by its square root, with its sign.
void take_signed_roots(std::span<float> values);

enum class Normalisation { kNone, kSum, kLength, kRoot };

// kRoot divides by the sum and takes square roots, which also gives unit length.
void normalise(std::span<float> values, Normalisation normalisation);

// Refuses values that are not finite, or so large that their squares would not be.
void require_finite(Rows rows);

// A matrix of floats as a factor of simd::multiply_add.
inline simd::Strided factor(Rows rows) {
  return {rows.floats(0), rows.dims};
}

// a × b, by rows in parallel.
Matrix multiply(simd::Strided a, simd::Strided b, simd::ProductShape shape);

Matrix transpose(Rows rows);

}  // namespace vw
