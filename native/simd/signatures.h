#pragma once

#include <cstddef>
#include <cstdint>

namespace vw::simd {

// The signs of a rotated residual.
struct Signature {
  uint64_t low;
  uint64_t high;
};

Signature signs_of(const float* values);

// Hamming distances from `query` to each of `count` signatures.
void hamming_distances(Signature query, const Signature* signatures, size_t count, uint8_t* out);

// The ASMK* kernel over one inverted list: scores[images[i]] += u³, where u = 1 - h/64 > 0 and h
// is the Hamming distance. Up to 16 entries past the end of both arrays are read and ignored.
void score_signatures(Signature query, const Signature* signatures, const uint16_t* images,
                      size_t count, float* scores);

}  // namespace vw::simd
