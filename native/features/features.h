#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/matrix.h"

namespace vw {

inline constexpr size_t kDescriptorDims = 128;

// Pixel centres lie at whole coordinates, and y points down. As in OpenCV, `size` is twice the
// detection scale and `angle` is in degrees, clockwise from the x axis.
struct Keypoint {
  float x;
  float y;
  float size;
  float angle;
  float response;
};

struct Features {
  std::vector<Keypoint> keypoints;
  Matrix descriptors;
  // The size of the image that the coordinates refer to.
  size_t width = 0;
  size_t height = 0;
};

// Where a descriptor's bin goes when the image is flipped: rows of cells and directions reverse.
constexpr size_t mirrored_bin(size_t bin) {
  return (3 - bin / 32) * 32 + (bin % 32 / 8) * 8 + (8 - bin % 8) % 8;
}

inline void mirror_descriptor(const uint8_t* descriptor, uint8_t* out) {
  for (size_t cell = 0; cell < kDescriptorDims; cell += 8) {
    for (size_t bin = 0; bin < 8; ++bin)
      out[mirrored_bin(cell) + mirrored_bin(bin) % 8] = descriptor[cell + bin];
  }
}

// The features that the image would have if it were flipped left to right.
Features mirror(const Features& features);
Keypoint mirror(Keypoint keypoint, size_t width);

// Moves the coordinates to the same picture at another size.
void rescale(Features& features, size_t width, size_t height);

}  // namespace vw
