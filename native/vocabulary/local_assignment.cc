#include "vocabulary/local_assignment.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "runtime/groups.h"
#include "runtime/parallel.h"
#include "vocabulary/exact_search.h"
#include "vocabulary/scanner.h"

namespace vw {

Neighbours assign_locally(Rows points, Rows centres, std::span<const int32_t> previous,
                          size_t reach) {
  constexpr size_t kBatch = 1024;
  // Neither of the two is worth splitting, so they run side by side.
  std::optional<Groups> grouped;
  std::vector<float> origin;
  std::optional<CentreCodes> codes;
  Panels all;
  parallel_for(2, [&](size_t task) {
    if (task == 0) return void(grouped.emplace(previous, centres.count));
    origin = mean_row(centres);
    all = pack_all(codes.emplace(centres, origin));
  });
  const Groups& clusters = *grouped;
  // By cluster, so that no two threads write to one cache line.
  Neighbours found(points.count, 1);
  parallel_blocks(centres.count, 12, [&](size_t begin, size_t end) {
    const std::vector<int32_t> lists =
        Scanner(centres, count_up(begin, end), centres, origin, found, 0).shortlist(all, reach);
    Panels nearby;
    for (size_t centre = begin; centre < end; ++centre) {
      std::span<const uint32_t> members = clusters[centre];
      if (members.empty()) continue;
      nearby.assign(*codes, std::span(lists).subspan((centre - begin) * reach, reach));
      while (!members.empty()) {
        const auto batch = members.first(std::min(kBatch, members.size()));
        const auto place = static_cast<size_t>(batch.data() - clusters.all().data());
        Scanner(points, {batch.begin(), batch.end()}, centres, origin, found, place).scan(nearby);
        members = members.subspan(batch.size());
        checkpoint();
      }
    }
  });
  Neighbours by_point(points.count, 1);
  const auto unsort = [&](const auto& from, auto& to) {
    for (size_t place = 0; place < clusters.size(); ++place)
      to[clusters.all()[place]] = from[place];
  };
  parallel_for(2, [&](size_t task) {
    task == 0 ? unsort(found.indices, by_point.indices)
              : unsort(found.distances, by_point.distances);
  });
  return by_point;
}

bool loses_little_locally(Rows points, Rows centres, std::span<const int32_t> previous,
                          size_t reach, const Neighbours& nearest) {
  constexpr size_t kSample = 4096;
  constexpr double kMostLoss = 1e-3;
  const size_t count = std::min(kSample, points.count);
  std::vector<uint32_t> rows(count);
  std::vector<int32_t> starts(count);
  double least = 0;
  for (size_t i = 0; i < count; ++i) {
    rows[i] = static_cast<uint32_t>(i * points.count / count);
    starts[i] = previous[rows[i]];
    least += nearest.distances[rows[i]];
  }
  const Neighbours local =
      assign_locally(Matrix::gather(points, rows).rows(), centres, starts, reach);
  const double total = std::accumulate(local.distances.begin(), local.distances.end(), 0.0);
  return total <= (1 + kMostLoss) * least;
}

}  // namespace vw
