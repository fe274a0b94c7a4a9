#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/matrix.h"

// Distances from a batch of vectors to flats, with a lane for each vector. They are differences of
// nearly equal squares, so all is in doubles.
namespace vw::simd {

inline constexpr size_t kBatch = 16;

struct alignas(kVectorBytes) Batch : std::array<double, kBatch> {};

// products[i] = the products of sample i with the vectors, which are given dimension by dimension.
void batch_products(const Batch* vectors, const double* samples, size_t count, size_t dims,
                    Batch* products);

// See subspace/flat.h. `with_base` holds the products with its base.
struct FlatParts {
  const Batch* with_base;
  double base_square;
  std::span<const uint32_t> members;
  const double* shifts;
  const double* factor;
};

// Lowers least[i] to the squared distance to the part of the flat that has ranks[i] directions.
// Ranks ascend. `coordinates` is room for one batch a direction.
void lower_to_flat(const FlatParts& flat, const Batch* products, const Batch& squares,
                   std::span<const uint32_t> ranks, Batch* coordinates, Batch* least);

}  // namespace vw::simd
