#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/scale_space.h"

// Kernels that read the gradients around one keypoint.
namespace vw::simd {

// One layer of the pyramid, and a point in it with its scale, all in that layer's pixels.
struct Patch {
  const Level* levels;
  size_t stride;
  int width;
  int height;
  float x;
  float y;
  float sigma;
};

inline constexpr int kOrientationBins = 36;

// Gradient lengths by direction, under a Gaussian window of 1.5 sigma. Sigma is below 5.
void orientation_histogram(const Patch& patch, float* histogram);

// The 128 bytes of the descriptor at `angle` radians, clockwise from the x axis.
void describe_patch(const Patch& patch, float angle, bool root, uint8_t* descriptor);

}  // namespace vw::simd
