#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "learning/samples.h"

// What the cosines between samples say about them.
namespace vw {

// For each sample, the first of its near-copies, or else itself. Those are samples of one class
// that are far more alike than its others. No group takes more than half of a class.
std::vector<int32_t> group_near_copies(const Samples& samples, std::span<const int32_t> labels,
                                       size_t classes);

// Each query's highest cosine with a sample, or -1. With `groups`, the queries are the samples
// themselves, and those of a query's own group are left out.
std::vector<float> highest_cosines(const Samples& samples, const Samples& queries,
                                   std::span<const int32_t> groups);

}  // namespace vw
