#include "features/orientation.h"

#include <algorithm>
#include <cmath>

namespace vw {

Orientations find_orientations(const simd::Patch& patch) {
  constexpr int kBins = simd::kOrientationBins;
  constexpr float kPeakShare = 0.8f;

  // Both histograms carry copies of their ends, because directions wrap around.
  float raw[kBins + 4];
  simd::orientation_histogram(patch, raw + 2);
  std::copy_n(raw + kBins, 2, raw);
  std::copy_n(raw + 2, 2, raw + kBins + 2);
  float smooth[kBins + 2];
  for (int i = 0; i < kBins; ++i) {
    smooth[i + 1] = raw[i] + raw[i + 4] + 4 * (raw[i + 1] + raw[i + 3]) + 6 * raw[i + 2];
  }
  smooth[0] = smooth[kBins];
  smooth[kBins + 1] = smooth[1];

  const float floor = kPeakShare * *std::ranges::max_element(smooth);
  int peaks[kBins];
  int count = 0;
  for (int i = 1; i <= kBins; ++i) {
    peaks[count] = i;
    count += (smooth[i] >= floor) & (smooth[i] > smooth[i - 1]) & (smooth[i] >= smooth[i + 1]);
  }

  Orientations found;
  for (; found.count < std::min<int>(count, found.angles.size()); ++found.count) {
    int* const rest = peaks + found.count;
    std::iter_swap(
        rest, std::ranges::max_element(rest, peaks + count, {}, [&](int i) { return smooth[i]; }));
    const float* peak = smooth + *rest;
    const float shift = (peak[-1] - peak[1]) / (2 * ((peak[-1] - peak[0]) + (peak[1] - peak[0])));
    const float angle = (static_cast<float>(*rest - 1) + shift) * (360.0f / kBins);
    found.angles[found.count] = angle < 0 ? std::fmod(angle + 360, 360.0f) : angle;
  }
  return found;
}

}  // namespace vw
