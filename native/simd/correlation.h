#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace vw::simd {

// One pixel of a pattern: how far from the pattern's corner it lies in the image, and its value
// less the pattern's mean.
struct Tap {
  size_t offset;
  float value;
};

struct Pattern {
  std::span<const Tap> taps;
  float mean;
  float energy;      // The sum of the taps' squares.
  float most_error;  // The largest sum of squared differences that is worth a score.
};

// A row of an image is read, and one of scores written, in runs of this many.
inline constexpr size_t kCorrelationRun = 64;

// The normalised cross-correlation of the pattern at `count` places along a row, or 0 where it
// differs by more than its `most_error`. The image must reach to the end of the last run. It is
// fastest with the most telling taps first.
void correlate_row(const float* image, size_t count, const Pattern& pattern, float* scores);

}  // namespace vw::simd
