#pragma once

#include "features/features.h"
#include "retrieval/records.h"
#include "simd/signatures.h"

namespace vw {

using simd::Signature;

inline constexpr size_t kMostSignatureBits = 128;

// A narrower signature has the first bits of both halves, so it can still be mirrored.
inline Signature narrowed(Signature signature, size_t bits) {
  const uint64_t kept = ~uint64_t{0} >> (64 - bits / 2);
  return {signature.low & kept, signature.high & kept};
}

// What verification needs of each feature: its place, and a signature for each of its words.
struct Sketch {
  uint32_t width = 0;
  uint32_t height = 0;
  float pixel = 1;           // The side of a working pixel, in the image's own.
  uint32_t assignments = 1;  // Words for each feature; more than one only in a query.
  std::vector<Keypoint> keypoints;
  std::vector<uint32_t> words;
  std::vector<Signature> signatures;
  size_t signature_bits = kMostSignatureBits;

  // In the plain layout, which queries have.
  Bytes serialise() const;
  // Plain or packed.
  static Sketch parse(std::span<const uint8_t> bytes);
  static size_t signature_bits_of(std::span<const uint8_t> bytes);
};

void check_frame(uint32_t width, uint32_t height, float pixel);

}  // namespace vw
