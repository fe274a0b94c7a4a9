#pragma once

#include <vector>

#include "features/features.h"

namespace vw {

struct DenseOptions {
  std::vector<uint32_t> patch_sizes;
  size_t step;
  bool root;
  float least_contrast;
};

// How many patches fit along a side.
constexpr size_t patches_along(size_t side, size_t patch, size_t step) {
  return side < patch ? 0 : (side - patch) / step + 1;
}

// Upright descriptors of every patch that fits, size by size and then row by row. A keypoint's
// size is its patch's, and its response the patch's contrast in grey values a pixel.
Features dense_sift(Rows grey, const DenseOptions& options);

}  // namespace vw
