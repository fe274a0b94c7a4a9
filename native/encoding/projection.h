#pragma once

#include <vector>

#include "features/features.h"
#include "runtime/matrix.h"

namespace vw {

// Features as rows of 130 bytes: the descriptor, then x and y in 256ths of the image.
inline constexpr size_t kPositionDims = 2;
Matrix with_positions(const Features& features, std::span<const uint32_t> picks);

// Takes descriptors to the space in which they are aggregated: x × axes + offset.
struct Projection {
  Matrix axes;  // A column for each output.
  std::vector<float> offset;

  // The principal axes of the sample, or all its own axes if `dims` is not less than their number.
  // The last `positions` columns stay apart, and are kept if `keep_positions`.
  static Projection learn(Rows sample, size_t dims, size_t positions, bool keep_positions);

  size_t dims() const { return axes.dims(); }

  // Writes a row of `out` for each of `rows`, `step` floats apart.
  void apply(Rows rows, float* out, size_t step) const;
  Matrix apply(Rows rows) const;
};

}  // namespace vw
