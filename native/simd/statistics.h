#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace vw::simd {

// Replaces logits by their softmax, and returns the logarithm of the sum of their exponentials.
float softmax(float* logits, size_t count);

// Lists the positions of the values above `floor`. `positions` has room for count + 16.
size_t positions_above(const float* values, size_t count, float floor, uint32_t* positions);

// Adds weights[k] × x to row k of `sums`, for each of `rows`. All is aligned, to 16 floats.
void add_scaled_to_rows(const float* x, size_t width, const float* weights,
                        std::span<const uint32_t> rows, float* sums);

// squares[i] = values[i]².
void square(const float* values, size_t count, float* squares);

// products[i] = exp(-gamma × (own + others[i] - 2 × products[i])).
void exponentiate_distances(float own, const float* others, float gamma, size_t count,
                            float* products);

}  // namespace vw::simd
