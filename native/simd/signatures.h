#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace vw::simd {

// The signs of a rotated residual.
struct Signature {
  uint64_t low;
  uint64_t high;
};

Signature signs_of(const float* values);

// Hamming distances from `query` to each of `count` signatures.
void hamming_distances(Signature query, const Signature* signatures, size_t count, uint8_t* out);

// Up to kPiecePostings neighbouring postings of an inverted list.
struct ListPiece {
  uint32_t first;
  uint32_t left;  // Postings from `first` to the list's end.
  uint32_t query;
};

inline constexpr size_t kPiecePostings = 16;

// The ASMK* kernel: scores[images[i]] += u³, where u = 1 - h/64 > 0 and h is the Hamming distance
// to the piece's signature in `queries`, which need not be aligned. Every piece is read in full,
// and adds zeros for what is past its list.
void score_signatures(const uint8_t* queries, std::span<const ListPiece> pieces,
                      const Signature* signatures, const uint16_t* images, float* scores);

}  // namespace vw::simd
