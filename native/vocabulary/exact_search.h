#pragma once

#include <vector>

#include "runtime/matrix.h"
#include "vocabulary/neighbours.h"
#include "vocabulary/panels.h"

namespace vw {

// Exact nearest centres, by comparison with all of them. `centres` must outlive the search.
class ExactSearch {
 public:
  explicit ExactSearch(Rows centres);
  Neighbours find(Rows points, size_t k) const;

 private:
  Rows centres_;
  std::vector<float> origin_;
  Panels panels_;
  Matrix few_;  // The centres by dimension, if they are few enough to be measured directly.
};

// Panels of all the centres, in order.
Panels pack_all(const CentreCodes& codes);

}  // namespace vw
