#pragma once

#include <span>

#include "runtime/matrix.h"
#include "vocabulary/neighbours.h"

namespace vw {

// The nearest centre of each point among the `reach` neighbours of its `previous` one. After the
// first passes of k-means, points hardly move further than that.
Neighbours assign_locally(Rows points, Rows centres, std::span<const int32_t> previous,
                          size_t reach);

// Whether that comes close to the truly `nearest` centres, judged by a sample of the points.
bool loses_little_locally(Rows points, Rows centres, std::span<const int32_t> previous,
                          size_t reach, const Neighbours& nearest);

}  // namespace vw
