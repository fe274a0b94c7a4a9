#include "vocabulary/cell_search.h"

#include <algorithm>
#include <cmath>

#include "runtime/error.h"
#include "runtime/groups.h"
#include "runtime/parallel.h"
#include "simd/linear.h"
#include "vocabulary/exact_search.h"
#include "vocabulary/kmeans.h"
#include "vocabulary/scanner.h"

namespace vw {

std::vector<int32_t> partition_into_cells(Rows centres, uint64_t seed) {
  const auto count =
      static_cast<size_t>(std::ceil(2 * std::sqrt(static_cast<double>(centres.count))));
  const Matrix cells = cluster(centres, std::clamp<size_t>(centres.count / 96, 1, count), 8, seed);
  return ExactSearch(cells.rows()).find(centres, 1).indices;
}

CellSearch::CellSearch(Rows centres, std::span<const int32_t> cell_of)
    : centres_(centres), origin_(mean_row(centres)), first_panel_{0} {
  const auto [lowest, highest] = std::ranges::minmax(cell_of);
  require_intact(cell_of.size() == centres.count && lowest >= 0 && size_t(highest) < centres.count,
                 "the vocabulary's cells do not fit its words");
  const Groups groups(cell_of, highest + 1);
  const size_t width = simd::code_layout().panel_width;
  Matrix means(Element::kFloat, highest + 1, centres.dims);
  std::vector<int32_t> ids;
  for (int32_t cell = 0; cell <= highest; ++cell) {
    if (groups[cell].empty()) continue;
    std::ranges::copy(mean_row(Matrix::gather(centres, groups[cell]).rows()),
                      means.floats(first_panel_.size() - 1));
    ids.insert(ids.end(), groups[cell].begin(), groups[cell].end());
    ids.resize(round_up(ids.size(), width), -1);
    first_panel_.push_back(ids.size() / width);
  }
  means.truncate(first_panel_.size() - 1);
  cells_ = pack_all({means.rows(), origin_});
  members_.assign(CentreCodes(centres, origin_), ids);
}

Neighbours CellSearch::find(Rows points, size_t k, size_t checks) const {
  // Large batches let each cell's panels, once in cache, serve many points.
  constexpr size_t kBatch = 2048;
  const size_t cell_count = first_panel_.size() - 1;
  if (checks == 0)
    checks = static_cast<size_t>(12 * std::sqrt(static_cast<double>(centres_.count)));
  const size_t probes =
      std::min(cell_count, divide_up(std::max(checks, 16 * k) * cell_count, centres_.count));

  Neighbours found(points.count, k);
  const size_t batch =
      divide_up(points.count, std::max(divide_up(points.count, kBatch),
                                       std::min(spare_threads() + 1, points.count / 128 + 1)));
  parallel_blocks_with_progress(
      points.count, std::max<size_t>(1, batch), [&](size_t begin, size_t end) {
        Scanner scanner(points, count_up(begin, end), centres_, origin_, found, begin);
        std::vector<int32_t> visits = scanner.shortlist(cells_, probes);
        // Every point sees its nearest cell before the others, most of which it can then dismiss.
        for (size_t i = 0; i < visits.size(); ++i) {
          if (i % probes != 0 && visits[i] >= 0) visits[i] += static_cast<int32_t>(cell_count);
        }
        const Groups visitors(visits, 2 * cell_count);
        std::vector<uint32_t> members;
        for (size_t turn = 0; turn < 2 * cell_count; ++turn) {
          members.clear();
          for (const uint32_t visit : visitors[turn])
            members.push_back(visit / static_cast<uint32_t>(probes));
          const size_t cell = turn % cell_count;
          if (!members.empty())
            scanner.scan(members_, first_panel_[cell], first_panel_[cell + 1], members);
        }
        for (uint32_t member = 0; member < end - begin; ++member) {
          if (found.worst(begin + member) != Neighbours::kFar) continue;
          // Its cells held fewer than k centres.
          found.clear(begin + member);
          scanner.scan(members_, 0, members_.count(), {&member, 1});
        }
      });
  return found;
}

}  // namespace vw
