#include "vocabulary/exact_search.h"

#include <limits>
#include <numeric>

#include "runtime/parallel.h"
#include "simd/few_centres.h"
#include "vocabulary/scanner.h"

namespace vw {

Panels pack_all(const CentreCodes& codes) {
  std::vector<int32_t> ids(codes.count());
  std::iota(ids.begin(), ids.end(), 0);
  return {codes, ids};
}

ExactSearch::ExactSearch(Rows centres)
    : centres_(centres), origin_(mean_row(centres)), panels_(pack_all({centres, origin_})) {
  if (!simd::are_few(centres.count, centres.dims)) return;
  few_ = Matrix(Element::kFloat, centres.dims, round_up(centres.count, 16));
  for (size_t dim = 0; dim < centres.dims; ++dim) {
    for (size_t i = 0; i < few_.dims(); ++i) {
      few_.floats(dim)[i] =
          i < centres.count ? centres.at(i, dim) : std::numeric_limits<float>::infinity();
    }
  }
}

Neighbours ExactSearch::find(Rows points, size_t k) const {
  // Large batches load the panels less often, and small ones leave no thread idle at the end.
  const size_t batch = points.count >= 16384 ? 384 : 96;
  Neighbours found(points.count, k);
  parallel_blocks_with_progress(points.count, batch, [&](size_t begin, size_t end) {
    if (k == 1 && few_.count() > 0) {
      simd::nearest_of_few(points.slice(begin, end), few_.rows(), centres_.count,
                           &found.indices[begin], &found.distances[begin]);
    } else {
      Scanner(points, count_up(begin, end), centres_, origin_, found, begin).scan(panels_);
    }
  });
  return found;
}

}  // namespace vw
