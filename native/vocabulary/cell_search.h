#pragma once

#include <span>
#include <vector>

#include "runtime/matrix.h"
#include "vocabulary/neighbours.h"
#include "vocabulary/panels.h"

namespace vw {

// Splits the centres into compact cells, and returns the cell of each.
std::vector<int32_t> partition_into_cells(Rows centres, uint64_t seed);

// Approximate nearest centres in two levels: the nearest cells, then every centre in those.
// `centres` must outlive the search.
class CellSearch {
 public:
  CellSearch(Rows centres, std::span<const int32_t> cell_of);

  // `checks` is about how many centres are compared with each point; 0 picks it by their number.
  Neighbours find(Rows points, size_t k, size_t checks) const;

 private:
  Rows centres_;
  std::vector<float> origin_;
  Panels cells_;
  Panels members_;
  std::vector<size_t> first_panel_;  // Of each cell, and then the end.
};

}  // namespace vw
