#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/error.h"
#include "runtime/random.h"

namespace vw {

// The fold of each sample, spread evenly over each class. Samples of one class that have the same
// number in `groups`, which may be empty, share a fold. A class of only one group gets -1.
inline std::vector<int32_t> assign_folds(std::span<const int32_t> labels, size_t classes,
                                         size_t folds, uint64_t seed,
                                         std::span<const int32_t> groups) {
  const size_t count = labels.size();
  const auto is_group = [&](int32_t group) { return static_cast<size_t>(group) < count; };
  require(groups.empty() || (groups.size() == count && std::ranges::all_of(groups, is_group)),
          "each sample needs its group");
  const auto group_of = [&](uint32_t i) { return groups.empty() ? i : uint32_t(groups[i]); };
  std::vector<std::vector<uint32_t>> members(classes);
  for (const uint32_t i : Random(seed).choose(count, count)) members[labels[i]].push_back(i);

  std::vector<int32_t> fold_of(count), fold_of_group(count, -1);
  std::vector<size_t> sizes(count);
  size_t next = 0;
  for (std::vector<uint32_t>& own : members) {
    for (const uint32_t i : own) ++sizes[group_of(i)];
    // The largest groups go first, each to the fold that has the least of its class.
    std::ranges::stable_sort(own, std::greater{}, [&](uint32_t i) { return sizes[group_of(i)]; });
    std::vector<size_t> loads(folds);
    for (const uint32_t i : own) {
      int32_t& fold = fold_of_group[group_of(i)];
      if (fold < 0) {
        const size_t least = std::ranges::min(loads);
        while (loads[next % folds] > least) ++next;
        fold = static_cast<int32_t>(next++ % folds);
        loads[fold] += sizes[group_of(i)];
      }
      fold_of[i] = sizes[group_of(i)] < own.size() ? fold : -1;
    }
    for (const uint32_t i : own) sizes[group_of(i)] = 0, fold_of_group[group_of(i)] = -1;
  }
  return fold_of;
}

}  // namespace vw
