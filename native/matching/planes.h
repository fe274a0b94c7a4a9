#pragma once

#include <array>
#include <vector>

#include "runtime/matrix.h"

namespace vw {

// A picture as luma, and as two planes of chroma at half its size (ITU-R BT.601, full range).
struct Planes {
  Matrix luma;
  std::array<Matrix, 2> chroma;

  explicit Planes(Rows rgb);

  size_t byte_size() const { return luma.byte_size() + 2 * chroma[0].byte_size(); }
};

// The mean power along rows and columns, at evenly spaced frequencies from none to the highest that
// the pixels can hold. White noise gives its variance at each. It is empty for a very small image.
std::vector<float> power_spectrum(Rows grey);

}  // namespace vw
