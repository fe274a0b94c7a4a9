#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/matrix.h"

namespace vw {

// How far the thumbnails of two copies may be apart.
struct Closeness {
  float mean;  // Over all bytes.
  int peak;    // Of any one.
};

// Gives thumbnails one label if a chain of close ones connects them. Two are close only if their
// `shapes` overlap too: a low and a high bound for each.
std::vector<uint32_t> label_look_alikes(Rows thumbnails, std::span<const float> shapes,
                                        const Closeness& closeness);

}  // namespace vw
