#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "simd/scale_space.h"

// Row kernels of dense SIFT.
namespace vw::simd {

// Shares each pixel's gradient between two of eight planes, which lie `stride` floats apart.
// The rows are aligned, and `row` has a level before and after it.
void vote_directions(const Level* above, const Level* row, const Level* below, size_t width,
                     size_t stride, float* planes);

// out = the weighted sum of aligned rows. `count` is a multiple of 64.
void sum_rows(std::span<const float* const> rows, const float* weights, size_t count, float* out);

// Filters eight planes across: cell i is the sum of `taps` columns from first[i], weighted by
// weights[i × taps...], with its eight directions side by side. `scratch` takes 8 × stride floats.
void sum_columns(const float* planes, size_t stride, std::span<const size_t> first,
                 const float* weights, size_t taps, float* scratch, float* cells);

// The descriptors of one row of patches. Patch i takes the cells columns[4i...] of each of the four
// `rows`. Writes each one's contrast too; those below `faint` are zeros.
void describe_cells(const float* const* rows, std::span<const uint32_t> columns, float faint,
                    bool root, uint8_t* descriptors, float* contrasts);

}  // namespace vw::simd
