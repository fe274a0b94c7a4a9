#include "matching/descriptors.h"

#include <algorithm>

#include "vocabulary/cell_search.h"
#include "vocabulary/exact_search.h"

namespace vw {

Neighbours find_nearest(Rows points, Rows among, size_t k, Search search) {
  // From here on, cells save more than they cost to make.
  constexpr size_t kFewestForCells = 3000;
  if (search == Search::kExact || std::min(points.count, among.count) < kFewestForCells)
    return ExactSearch(among).find(points, k);
  return CellSearch(among, partition_into_cells(among, 1)).find(points, k, 0);
}

std::vector<Match> match_descriptors(Rows a, Rows b, float ratio, Search search) {
  if (b.count < 2) return {};
  const Neighbours nearest = find_nearest(a, b, 2, search);
  std::vector<Rated> rated;
  for (uint32_t i = 0; i < a.count; ++i) {
    const float first = nearest.distances[2 * i];
    const float second = nearest.distances[2 * i + 1];
    if (first < ratio * ratio * second)
      rated.push_back({first / second, i, static_cast<uint32_t>(nearest.indices[2 * i])});
  }
  return one_to_one(std::move(rated), a.count, b.count);
}

std::vector<Match> match_both_ways(Rows a, Rows b, float ratio, Search search) {
  std::vector<Match> matches = match_descriptors(a, b, ratio, search);
  std::vector<uint32_t> found(matches.size());
  std::ranges::transform(matches, found.begin(), &Match::b);
  std::vector<bool> mutual(a.count);
  for (const Match& back : match_descriptors(Matrix::gather(b, found).rows(), a, ratio))
    mutual[back.b] = matches[back.a].a == back.b;
  std::erase_if(matches, [&](const Match& match) { return !mutual[match.a]; });
  return matches;
}

}  // namespace vw
