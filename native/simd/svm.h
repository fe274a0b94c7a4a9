#pragma once

#include <cstddef>
#include <cstdint>

namespace vw::simd {

enum class Additive { kIntersection, kChiSquared };

struct FloatRows {
  const float* data;
  size_t count;
  size_t step;
};

// out[i × out_step + j] += the sum over `depth` dimensions of min(x, y), or of 2xy / (x + y), for
// row i of `a` and row j of `b`. No value is negative.
void add_additive_kernel(Additive kind, FloatRows a, FloatRows b, size_t depth, float* out,
                         size_t out_step);

// values += scale × row.
void add_scaled_to_doubles(const float* row, double scale, size_t count, double* values);

inline constexpr uint8_t kMayRise = 1, kMayFall = 2;

// For each dual variable of an SVM, signed by its label: which ways its bounds let it move, and the
// label less the kernel expansion. The arrays are padded to a multiple of 8 with fixed variables.
struct DualState {
  const uint8_t* freedoms;
  double* errors;
  const float* diagonal;
  size_t count;
};

struct Violation {
  size_t rising;   // The variable that may rise and has the largest error.
  double highest;  // That error.
  double lowest;   // The least error of those that may fall.
};

// errors -= step × (a - b), and then the worst violation of optimality. Rows are padded too.
Violation update_and_find_violation(const DualState& state, const float* a, const float* b,
                                    double step);

// The variable whose fall, against the rise, gains most (Fan, Chen and Lin 2005).
size_t find_partner(const DualState& state, const Violation& violation, const float* row);

}  // namespace vw::simd
