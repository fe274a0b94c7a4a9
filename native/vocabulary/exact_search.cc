#include "vocabulary/exact_search.h"

#include <numeric>

#include "common/parallel.h"
#include "vocabulary/scanner.h"

namespace vw {

Panels pack_all(Rows centres, std::span<const float> origin) {
  std::vector<int32_t> ids(centres.count);
  std::iota(ids.begin(), ids.end(), 0);
  return {CentreCodes(centres, origin), ids};
}

ExactSearch::ExactSearch(Rows centres)
    : centres_(centres), origin_(mean_row(centres)), panels_(pack_all(centres, origin_)) {}

Neighbours ExactSearch::find(Rows points, size_t k) const {
  constexpr size_t kBatch = 384;
  Neighbours found(points.count, k);
  parallel_blocks_with_progress(points.count, kBatch, [&](size_t begin, size_t end) {
    Scanner(points, count_up(begin, end), centres_, origin_, found).scan(panels_);
  });
  return found;
}

}  // namespace vw
