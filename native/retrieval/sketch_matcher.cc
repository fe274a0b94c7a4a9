#include "retrieval/sketch_matcher.h"

#include <numeric>

namespace vw {
namespace {

constexpr size_t kBuckets = 1 << 16;

// Unrelated features of one word differ in about half of their bits, and about as few of them come
// this near at any width: 44 of 128, 31 of 96, 19 of 64.
int most_distance(size_t bits) {
  return static_cast<int>(25 * bits / 64) - 6;
}

View view_of(const Sketch& sketch) {
  return {sketch.keypoints, static_cast<float>(sketch.width), static_cast<float>(sketch.height),
          sketch.pixel};
}

}  // namespace

SketchMatcher::SketchMatcher(Sketch query, size_t signature_bits)
    : query_(std::move(query)),
      signature_bits_(signature_bits),
      starts_(kBuckets + 2),
      rows_(query_.words.size()),
      signatures_(rows_.size()) {
  for (const uint32_t word : query_.words) ++starts_[word % kBuckets + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (uint32_t row = 0; row < rows_.size(); ++row) {
    const uint32_t place = starts_[query_.words[row] % kBuckets + 1]++;
    rows_[place] = row;
    signatures_[place] = narrowed(query_.signatures[row], signature_bits);
  }
}

std::vector<Rated> SketchMatcher::match(const Sketch& stored) const {
  std::vector<Rated> rated;
  std::vector<uint8_t> distances(rows_.size());
  for (uint32_t row = 0; row < stored.words.size(); ++row) {
    const uint32_t word = stored.words[row];
    const size_t first = starts_[word % kBuckets];
    const size_t count = starts_[word % kBuckets + 1] - first;
    if (count == 0) continue;
    simd::hamming_distances(stored.signatures[row], &signatures_[first], count, distances.data());
    size_t best = count;
    int least = most_distance(signature_bits_) + 1;
    for (size_t i = 0; i < count; ++i) {
      if (distances[i] >= least || query_.words[rows_[first + i]] != word) continue;
      least = distances[best = i];
    }
    if (best < count) {
      rated.push_back({static_cast<float>(least) / static_cast<float>(signature_bits_),
                       rows_[first + best] / query_.assignments, row / stored.assignments});
    }
  }
  return rated;
}

Pairing SketchMatcher::pair_with(const Sketch& stored) const {
  require_intact(stored.signature_bits == signature_bits_,
                 "an image's signatures have another width than the index's");
  Pairing pairing{view_of(query_), view_of(stored), match(stored), {}};
  pairing.matches = one_to_one(pairing.rated, query_.keypoints.size(), stored.keypoints.size());
  return pairing;
}

Verdict SketchMatcher::verify(const Pairing& pairing, const VerifyOptions& options) {
  return judge(pairing.query, pairing.stored, pairing.matches, options,
               {options.model, options.tolerance, 48, 2}, 0);
}

}  // namespace vw
