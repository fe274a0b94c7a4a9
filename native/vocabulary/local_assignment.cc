#include "vocabulary/local_assignment.h"

#include <algorithm>
#include <vector>

#include "common/groups.h"
#include "common/parallel.h"
#include "vocabulary/exact_search.h"
#include "vocabulary/scanner.h"

namespace vw {

Neighbours assign_locally(Rows points, Rows centres, std::span<const int32_t> previous) {
  constexpr size_t kBatch = 1024;
  const Groups clusters(previous, centres.count);
  const std::vector<float> origin = mean_row(centres);
  const CentreCodes codes(centres, origin);
  const Panels all = pack_all(centres, origin);
  const size_t reach = centres.count > 4096 ? 256 : 128;
  // By cluster, so that no two threads write to one cache line.
  Neighbours found(points.count, 1);
  parallel_blocks(centres.count, 12, [&](size_t begin, size_t end) {
    const std::vector<int32_t> lists =
        Scanner(centres, count_up(begin, end), centres, origin, found, 0).shortlist(all, reach);
    Panels nearby;
    for (size_t centre = begin; centre < end; ++centre) {
      std::span<const uint32_t> members = clusters[centre];
      if (members.empty()) continue;
      nearby.assign(codes, std::span(lists).subspan((centre - begin) * reach, reach));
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
  for (size_t place = 0; place < clusters.size(); ++place) {
    const uint32_t point = clusters.all()[place];
    by_point.indices[point] = found.indices[place];
    by_point.distances[point] = found.distances[place];
  }
  return by_point;
}

}  // namespace vw
