#pragma once

#include <memory>
#include <vector>

#include "runtime/lazy.h"
#include "runtime/matrix.h"
#include "vocabulary/cell_search.h"
#include "vocabulary/exact_search.h"
#include "vocabulary/kd_forest.h"

namespace vw {

enum class SearchMethod { kAuto, kExact, kForest };

struct SearchOptions {
  SearchMethod method;
  size_t k;
  size_t checks;  // Of the approximate methods; 0 for their default.
};

// From this many centres on, searching by cells pays for the little accuracy that it loses.
inline constexpr size_t kCellsFrom = 8192;

// A set of centres and every way of searching it. Immutable, and safe to share between jobs.
class Quantizer {
 public:
  // Without `cells`, from partition_into_cells, the automatic method is the exact one.
  Quantizer(std::shared_ptr<const Matrix> centres, std::vector<int32_t> cells, size_t trees,
            uint64_t seed);

  // The points are finite.
  Neighbours find(Rows points, const SearchOptions& options) const;

  Rows centres() const { return centres_->rows(); }
  const std::vector<int32_t>& cells() const { return cells_; }
  const KdForest& forest() const;

 private:
  std::shared_ptr<const Matrix> centres_;
  std::vector<int32_t> cells_;
  size_t trees_;
  uint64_t seed_;
  Lazy<ExactSearch> exact_;
  Lazy<CellSearch> by_cells_;
  Lazy<KdForest> forest_;
};

}  // namespace vw
