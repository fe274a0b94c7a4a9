#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "algebra/vectors.h"
#include "features/features.h"

namespace vw {

struct PyramidOptions {
  size_t bins;
  size_t levels;  // Level l has 2^l × 2^l cells; a plain histogram has one level.
  bool weighted;  // As by Lazebnik, Schmid and Ponce (2006): for three levels, 1/4, 1/4 and 1/2.
  Normalisation normalisation;
};

// Where the labels lie. They may go round the keypoints several times.
struct Layout {
  std::span<const Keypoint> keypoints;
  float width;
  float height;
};

// The histograms of all cells, level by level and row by row.
std::vector<float> pyramid_histograms(std::span<const int32_t> labels, const Layout& layout,
                                      const PyramidOptions& options);

}  // namespace vw
