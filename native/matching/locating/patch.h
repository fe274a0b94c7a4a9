#pragma once

#include <cstddef>
#include <vector>

namespace vw::locating {

// Samples of one plane on a grid, by rows.
struct Patch {
  size_t width = 0;
  size_t height = 0;
  std::vector<float> values;

  Patch() = default;
  Patch(size_t width, size_t height) : width(width), height(height), values(width * height) {}

  size_t size() const { return values.size(); }
  float& operator[](size_t i) { return values[i]; }
  float operator[](size_t i) const { return values[i]; }
};

// Blurs by a sigma of one sample. The two samples next to each edge are not blurred across it.
void soften(Patch& patch);

// The samples of a square that the mask keeps. It may overhang the patch.
struct Block {
  float count = 0;
  float sum = 0;
  float low = 0;
  float high = 0;

  Block(const Patch& patch, const Patch& mask, size_t left, size_t top, size_t side);

  float range() const { return high - low; }
};

// The weighted means and second moments of two patches.
struct Moments {
  double weight = 0;
  double mean_a = 0;
  double mean_b = 0;
  double variance_a = 0;
  double variance_b = 0;
  double covariance = 0;

  Moments(const Patch& a, const Patch& b, const Patch& weights);

  // 0 if either is flat.
  double correlation() const;
  // The contrast of b over that of a.
  double gain() const;
};

}  // namespace vw::locating
