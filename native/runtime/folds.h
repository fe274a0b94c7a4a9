#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/random.h"

namespace vw {

// The fold of each sample, spread evenly over each class; -1 for the only sample of a class.
inline std::vector<int32_t> assign_folds(std::span<const int32_t> labels, size_t classes,
                                         size_t folds, uint64_t seed) {
  std::vector<uint32_t> order = Random(seed).choose(labels.size(), labels.size());
  std::ranges::stable_sort(order, {}, [&](uint32_t i) { return labels[i]; });
  std::vector<size_t> sizes(classes);
  for (const int32_t label : labels) ++sizes[label];
  std::vector<int32_t> fold_of(order.size());
  for (size_t i = 0; i < order.size(); ++i)
    fold_of[order[i]] = sizes[labels[order[i]]] > 1 ? static_cast<int32_t>(i % folds) : -1;
  return fold_of;
}

}  // namespace vw
