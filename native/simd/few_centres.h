#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/matrix.h"

// The nearest of a few centres, by measuring all of them at once, with a lane for each.
namespace vw::simd {

// Whether that costs less than rounding each point and bounding its distances.
bool are_few(size_t centres, size_t dims);

// `by_dimension` has a row for each dimension, with a column for each centre, and is padded with
// infinity to a multiple of 16 columns. Of equally near centres the first wins.
void nearest_of_few(Rows points, Rows by_dimension, size_t centres, int32_t* indices,
                    float* distances);

}  // namespace vw::simd
