#pragma once

#include "matching/verification.h"
#include "vocabulary/neighbours.h"

// Tentative matches between two sets of descriptors.
namespace vw {

enum class Search {
  kExact,
  kQuick,  // Among many descriptors, it looks only in the nearest cells and may miss a few.
};

Neighbours find_nearest(Rows points, Rows among, size_t k, Search search);

// Matches descriptors with Lowe's ratio test, one to one and best first.
std::vector<Match> match_descriptors(Rows a, Rows b, float ratio, Search search = Search::kExact);

// Those that also pass the test from b to a, which is always exact. A pattern that repeats in a
// would otherwise give wrong matches, which epipolar lines often fail to rule out.
std::vector<Match> match_both_ways(Rows a, Rows b, float ratio, Search search);

}  // namespace vw
