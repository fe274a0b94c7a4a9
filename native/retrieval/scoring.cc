// The searching half of InvertedFile.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "retrieval/inverted_file.h"
#include "runtime/parallel.h"
#include "vocabulary/idf.h"

namespace vw {
namespace {

struct Candidate {
  float score;
  float tie_break;
  Key key;
};

bool is_better(const Candidate& a, const Candidate& b) {
  return std::tuple(a.score, a.tie_break, b.key) > std::tuple(b.score, b.tie_break, a.key);
}

void keep_best(std::vector<Candidate>& candidates, size_t top) {
  if (candidates.size() <= top) return;
  std::ranges::nth_element(candidates, candidates.begin() + static_cast<ptrdiff_t>(top - 1),
                           is_better);
  candidates.resize(top);
}

float inverse_root(double squares) {
  return squares > 0 ? static_cast<float>(1 / std::sqrt(squares)) : 0;
}

}  // namespace

// Tolias, Avrithis and Jégou 2013.
InvertedFile::Scores InvertedFile::score_asmk(const Query& query, size_t part) const {
  const Segment& segment = *parts_[part].segment;
  const std::span<const uint32_t> words = query.postings.words;
  std::vector<float> scores(segment.number_range());
  constexpr size_t kBatch = 2048;
  constexpr size_t kUsual = 8;  // Most lists have at most this many pieces.
  simd::ListPiece pieces[kBatch + kUsual];
  size_t count = 0;
  const auto flush = [&] {
    simd::score_signatures(query.postings.payloads, {pieces, std::exchange(count, 0)},
                           segment.payloads_from<Signature>(0), segment.images.data(),
                           scores.data());
  };
  for (uint32_t i = 0; i < words.size(); ++i) {
    const uint32_t end = segment.starts[words[i] + 1];
    for (uint32_t at = segment.starts[words[i]]; at < end; at += kUsual * simd::kPiecePostings) {
      // Writing more pieces than the list has is quicker than a branch on how many it has.
      for (uint32_t j = 0; j < kUsual; ++j) {
        const uint32_t first = at + j * simd::kPiecePostings;
        pieces[count + j] = {first, end - first, i};
      }
      count += std::min(kUsual, divide_up(end - at, simd::kPiecePostings));
      if (count >= kBatch) flush();
    }
  }
  flush();
  for (size_t image = 0; image < segment.keys.size(); ++image) {
    scores[image] *= inverse_root(static_cast<double>(query.own_size) * segment.sizes[image]);
  }
  return {std::move(scores), {}};
}

InvertedFile::Weights InvertedFile::weigh() const {
  size_t images = 0;
  for (const LiveSegment& part : parts_) images += part.live_images;
  Weights weights{std::vector<float>(word_count_), {}, {}};
  parallel_blocks(
      word_count_, block_for(posting_count() / word_count_ + 16), [&](size_t begin, size_t end) {
        for (size_t word = begin; word < end; ++word) {
          size_t frequency = 0;
          for (const LiveSegment& part : parts_) {
            const Segment& segment = *part.segment;
            frequency += segment.starts[word + 1] - segment.starts[word];
            if (part.live_images == segment.keys.size()) continue;
            for (size_t at = segment.starts[word]; at < segment.starts[word + 1]; ++at) {
              frequency -= part.removed[segment.images[at]];
            }
          }
          weights.idf[word] = inverse_document_frequency(images, frequency);
        }
      });

  weights.norms.resize(parts_.size());
  weights.raw_norms.resize(parts_.size());
  parallel_for(parts_.size(), [&](size_t part) {
    const Segment& segment = *parts_[part].segment;
    const uint32_t* counts = segment.payloads_from<uint32_t>(0);
    std::vector<std::pair<double, double>> squares(segment.number_range());
    for (size_t word = 0; word < word_count_; ++word) {
      const double weight = double{weights.idf[word]} * weights.idf[word];
      for (size_t at = segment.starts[word]; at < segment.starts[word + 1]; ++at) {
        const double square = static_cast<double>(counts[at]) * counts[at];
        squares[segment.images[at]].first += square * weight;
        squares[segment.images[at]].second += square;
      }
    }
    squares.resize(segment.keys.size());
    for (const auto& [weighted, raw] : squares) {
      weights.norms[part].push_back(inverse_root(weighted));
      weights.raw_norms[part].push_back(inverse_root(raw));
    }
  });
  return weights;
}

InvertedFile::Scores InvertedFile::score_tf_idf(const Query& query, size_t part,
                                                const Weights& weights) const {
  const Segment& segment = *parts_[part].segment;
  const uint32_t* counts = segment.payloads_from<uint32_t>(0);
  Scores scores{std::vector<float>(segment.number_range()),
                std::vector<float>(segment.number_range())};
  double squares = 0;
  for (size_t i = 0; i < query.postings.words.size(); ++i) {
    const uint32_t word = query.postings.words[i];
    const auto count = static_cast<float>(
        read_unaligned<uint32_t>(query.postings.payloads + i * sizeof(uint32_t)));
    const float weight = count * weights.idf[word] * weights.idf[word];
    squares += double{weight} * count;
    for (size_t at = segment.starts[word], end = segment.starts[word + 1]; at < end; ++at) {
      scores.main[segment.images[at]] += weight * static_cast<float>(counts[at]);
      scores.tie_break[segment.images[at]] += count * static_cast<float>(counts[at]);
    }
  }
  const float norm = inverse_root(squares);
  for (size_t image = 0; image < segment.keys.size(); ++image) {
    scores.main[image] *= norm * weights.norms[part][image];
    scores.tie_break[image] *= weights.raw_norms[part][image];
  }
  return scores;
}

std::vector<Ranked> InvertedFile::search(const Query& query) const {
  const Weights* weights =
      scoring_ == Scoring::kTfIdf ? &weights_.get([&] { return weigh(); }) : nullptr;
  std::vector<std::vector<Candidate>> best(parts_.size());
  parallel_for(parts_.size(), [&](size_t part) {
    const Scores scores =
        weights != nullptr ? score_tf_idf(query, part, *weights) : score_asmk(query, part);
    Candidate floor{0, 0, 0};
    for (size_t image = 0; image < parts_[part].segment->keys.size(); ++image) {
      const Candidate candidate{scores.main[image],
                                scores.tie_break.empty() ? 0 : scores.tie_break[image],
                                parts_[part].segment->keys[image]};
      if (candidate.score < floor.score || !is_better(candidate, floor) ||
          parts_[part].removed[image])
        continue;
      if (query.allowed != nullptr && !std::ranges::binary_search(*query.allowed, candidate.key))
        continue;
      best[part].push_back(candidate);
      if (best[part].size() < 2 * query.top) continue;
      keep_best(best[part], query.top);
      floor = best[part].back();
    }
  });

  std::vector<Candidate> all;
  for (const auto& part : best) all.insert(all.end(), part.begin(), part.end());
  keep_best(all, query.top);
  std::ranges::sort(all, is_better);
  std::vector<Ranked> ranking;
  for (const Candidate& candidate : all)
    ranking.push_back({candidate.key, std::min(1.0f, candidate.score)});
  return ranking;
}

}  // namespace vw
