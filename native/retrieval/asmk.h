#pragma once

#include "retrieval/postings.h"

namespace vw {

// The kernel of ASMK* (Tolias, Avrithis and Jégou 2013), by the share of bits that differ.
inline float selectivity(float differing) {
  const float agreement = std::max(0.0f, 1 - 2 * differing);
  return agreement * (agreement * agreement);
}

// Scores images against one query, by their whole signatures.
class AsmkScorer {
 public:
  // `own_size` is the number of words that the query would have as a stored image, so that a copy
  // of it scores near 1.
  AsmkScorer(const Postings& query, size_t own_size, size_t word_count);

  // `record` is what `Postings` reads.
  float score(std::span<const uint8_t> record) const;

 private:
  size_t own_size_;
  std::vector<uint32_t> places_;  // Of each word among the signatures, or 0.
  std::vector<Signature> signatures_;
};

}  // namespace vw
