#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/matrix.h"

// Dense linear algebra on vectors of any length and alignment.
namespace vw::simd {

float dot(const float* a, const float* b, size_t count);
float dot(const int8_t* a, const float* b, size_t count);

// The products of `vector` with each row of floats, summed in doubles.
void precise_products(const float* vector, const Rows& rows, double* out);

// y += scale × x.
void add_scaled(const float* x, float scale, size_t count, float* y);
void add_scaled(const int8_t* x, float scale, size_t count, float* y);
void add_scaled(const uint8_t* x, float scale, size_t count, float* y);

// The squared distance from row `i` of `a` to row `j` of `b`, which are equally wide.
float squared_distance(const Rows& a, size_t i, const Rows& b, size_t j);

struct RowPair {
  uint32_t a;
  uint32_t b;
};

// The same, for each pair.
void squared_distances(const Rows& a, const Rows& b, std::span<const RowPair> pairs, float* out);

// out[j] = the lesser of limits[j] and the squared distance from row `i` of `a` to row j of `b`.
void nearer_distances(const Rows& a, size_t i, const Rows& b, const float* limits, float* out);

// out = row `i` of the bytes `a`, less row `j` of `b`.
void subtract_rows(const Rows& a, size_t i, const Rows& b, size_t j, float* out);

// sums += sign × row `i` of `rows`.
void add_row(const Rows& rows, size_t i, double sign, double* sums);

// Whether every value is a number no larger in size than `limit`.
bool all_within(const float* values, size_t count, float limit);

// Element (i, j) is at data[i × row_step + j × column_step], so a transpose costs nothing.
struct Strided {
  const float* data;
  size_t row_step;
  size_t column_step = 1;

  Strided transposed() const { return {data, column_step, row_step}; }
};

struct ProductShape {
  size_t rows;
  size_t depth;
  size_t columns;
};

// out += a × b. Each sum is taken in an order that depends on the depth alone.
void multiply_add(Strided a, Strided b, ProductShape shape, float* out, size_t out_step);

}  // namespace vw::simd
