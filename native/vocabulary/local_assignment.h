#pragma once

#include <span>

#include "runtime/matrix.h"
#include "vocabulary/neighbours.h"

namespace vw {

// The nearest centre of each point among the `reach` neighbours of its `previous` one. After the
// first passes of k-means, points hardly move further than that.
Neighbours assign_locally(Rows points, Rows centres, std::span<const int32_t> previous,
                          size_t reach);

}  // namespace vw
