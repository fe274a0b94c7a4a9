#include "retrieval/asmk.h"

#include <cmath>

namespace vw {

AsmkScorer::AsmkScorer(const Postings& query, size_t own_size, size_t word_count)
    : own_size_(own_size), places_(word_count), signatures_(1) {
  for (size_t i = 0; i < query.words().size(); ++i) {
    places_[query.words()[i]] = static_cast<uint32_t>(signatures_.size());
    signatures_.push_back(query.signature(i));
  }
}

float AsmkScorer::score(std::span<const uint8_t> record) const {
  const Postings image(record, Scoring::kAsmk, places_.size());
  const std::span<const uint32_t> words = image.words();
  // Which words are shared cannot be foreseen, so they are listed without a branch.
  std::vector<uint32_t> shared(words.size());
  size_t count = 0;
  for (uint32_t i = 0; i < words.size(); ++i) {
    shared[count] = i;
    count += places_[words[i]] != 0;
  }
  const size_t bits = image.signature_bits();
  std::vector<Signature> differences(count);
  for (size_t i = 0; i < count; ++i) {
    const Signature a = signatures_[places_[words[shared[i]]]], b = image.signature(shared[i]);
    differences[i] = narrowed({a.low ^ b.low, a.high ^ b.high}, bits);
  }
  std::vector<uint8_t> distances(count);
  simd::hamming_distances({}, differences.data(), count, distances.data());
  float sum = 0;
  for (const uint8_t distance : distances)
    sum += selectivity(distance * (1 / static_cast<float>(bits)));
  const double sizes = static_cast<double>(own_size_) * static_cast<double>(words.size());
  return sizes > 0 ? std::min(1.0f, sum * static_cast<float>(1 / std::sqrt(sizes))) : 0;
}

}  // namespace vw
