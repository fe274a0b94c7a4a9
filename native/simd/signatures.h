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

// An image in a word's inverted list, with 16 bits of its signature or with its count.
struct Posting {
  uint16_t image;
  uint16_t summary;
};

// Up to kPiecePostings neighbouring postings of an inverted list, and a query that asks for them.
struct ListPiece {
  uint32_t first;
  uint32_t left;  // Postings from `first` to the list's end.
  uint32_t summary;
  uint32_t counters;  // Where the query's start. With an image's number it is below 2²⁴.
};

inline constexpr size_t kPiecePostings = 32;
inline constexpr size_t kMostVotes = 8;

// Gives each posting's image kMostVotes, less one for each bit in which the summaries differ.
// Every piece is read in full.
void add_votes(std::span<const ListPiece> pieces, const Posting* postings, uint16_t* votes);

}  // namespace vw::simd
