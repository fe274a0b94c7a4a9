#include "vocabulary/quantizer.h"

#include <algorithm>
#include <cmath>

#include "runtime/error.h"
#include "simd/linear.h"

namespace vw {

Quantizer::Quantizer(std::shared_ptr<const Matrix> centres, std::vector<int32_t> cells,
                     size_t trees, uint64_t seed)
    : centres_(std::move(centres)), cells_(std::move(cells)), trees_(trees), seed_(seed) {
  require(centres_->count() > 0, "there are no points to search");
}

const KdForest& Quantizer::forest() const {
  return forest_.get([&] { return KdForest(centres(), trees_, seed_); });
}

Neighbours Quantizer::find(Rows points, const SearchOptions& options) const {
  const Rows all = centres();
  require(points.dims == all.dims, "the points and the centres differ in width");
  require(options.k >= 1 && options.k <= all.count, "more neighbours were asked for than exist");

  const bool exhaustive = options.checks >= all.count;
  if (options.method == SearchMethod::kForest && !exhaustive) {
    const auto usual =
        static_cast<size_t>(std::max(256.0, 6 * std::sqrt(static_cast<double>(all.count))));
    return forest().find(points, options.k, options.checks == 0 ? usual : options.checks);
  }
  if (options.method == SearchMethod::kAuto && !exhaustive && !cells_.empty() && all.dims > 8) {
    return by_cells_.get([&] { return CellSearch(all, cells_); })
        .find(points, options.k, options.checks);
  }
  // A tree prunes well only while the points far outnumber the corners of their space.
  if (all.dims <= 16 && all.count >= size_t{256} << all.dims)
    return forest().find_exact(points, options.k);
  return exact_.get([&] { return ExactSearch(all); }).find(points, options.k);
}

}  // namespace vw
