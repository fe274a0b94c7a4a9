#pragma once

#include <algorithm>

#include "runtime/matrix.h"

namespace vw {

// The parts of a picture that count: a grey image of any size, stretched over it. Without one, all
// do.
struct Mask {
  Rows grey;

  // The place is given as shares of the picture's width and height.
  bool keeps(float across, float down) const {
    if (grey.count == 0) return true;
    const auto index = [](float share, size_t size) {
      return std::min(size - 1,
                      static_cast<size_t>(std::max(0.0f, share) * static_cast<float>(size)));
    };
    return grey.bytes(index(down, grey.count))[index(across, grey.dims)] >= 128;
  }
};

}  // namespace vw
