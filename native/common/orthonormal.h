#pragma once

#include "common/matrix.h"
#include "common/random.h"

namespace vw {

// `count` orthonormal rows of width `dims`, drawn uniformly.
Matrix random_orthonormal(size_t count, size_t dims, Random& random);

}  // namespace vw
