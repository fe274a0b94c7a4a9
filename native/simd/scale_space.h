#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Row kernels of the Gaussian pyramid. A level is a grey value × 128, so that two of them add
// without overflow. Rows are vector-aligned, and have kRowMargin usable levels on either side.
namespace vw::simd {

using Level = uint16_t;
inline constexpr int kLevelsPerGrey = 128;
inline constexpr size_t kRowMargin = 64;

// One row at twice the size: 3/4 of `near` and 1/4 of `far`, and likewise across.
void double_row(const uint8_t* near, const uint8_t* far, size_t width, Level* scratch, Level* out);

// Every second level of `row`; `width` is that of the result.
void halve_row(const Level* row, size_t width, Level* out);

// Neighbouring rows of a separable blur, from those rows and `radius` more on either side.
// weights[k] is the share of the taps at distance k, both together, out of 65,536. `scratch` has
// as many rows as `out`.
void blur_rows(const Level* const* rows, std::span<const uint16_t> weights, size_t width,
               Level* const* scratch, std::span<Level* const> out);

inline void blur_row(const Level* const* rows, std::span<const uint16_t> weights, size_t width,
                     Level* scratch, Level* out) {
  blur_rows(rows, weights, width, &scratch, {&out, 1});
}

void subtract_levels(const Level* upper, const Level* lower, size_t width, int16_t* out);

// Appends each x in [begin, end) at which the middle row of the middle layer exceeds `threshold`
// in size and is the extreme of its 27 values. Of equal values, the first in scan order wins.
// rows[3 × layer + row] are differences of Gaussians.
void find_extrema(const int16_t* const* rows, size_t begin, size_t end, int16_t threshold,
                  std::vector<int>& found);

}  // namespace vw::simd
