#pragma once

#include <vector>

#include "runtime/matrix.h"

namespace vw {

struct Eigen {
  std::vector<float> values;  // Largest first.
  Matrix vectors;             // One a row.
};

// Of a symmetric matrix with no negative eigenvalue.
Eigen decompose_symmetric(Rows matrix);

}  // namespace vw
