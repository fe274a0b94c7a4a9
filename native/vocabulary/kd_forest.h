#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/matrix.h"
#include "runtime/random.h"
#include "vocabulary/neighbours.h"

namespace vw {

// Randomised k-d trees that share one best-bin-first queue (Silpa-Anan and Hartley 2008).
// `points` must outlive the forest.
class KdForest {
 public:
  KdForest(Rows points, size_t trees, uint64_t seed);

  // Compares each query with about `checks` points, and at least k.
  Neighbours find(Rows queries, size_t k, size_t checks) const;

  // Backtracks through one tree until nothing nearer can exist. Quick only in few dimensions.
  Neighbours find_exact(Rows queries, size_t k) const;

 private:
  // Children lie side by side at `first`. A leaf's points are order_[first] onwards.
  struct Node {
    uint32_t first;
    uint16_t dim;
    uint16_t leaf_size;  // 0 in an inner node.
    float split;
  };
  struct Walk;

  void grow(std::vector<Node>& nodes, size_t node, std::span<uint32_t> members, Random& random);
  void search_best_bins(Walk& walk, size_t checks) const;
  void backtrack(Walk& walk, uint32_t node, double bound) const;

  Rows points_;
  std::vector<uint32_t> order_;  // A permutation of the points for each tree.
  std::vector<Node> nodes_;
  std::vector<uint32_t> roots_;
};

}  // namespace vw
