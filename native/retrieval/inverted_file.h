#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "retrieval/segment.h"
#include "runtime/lazy.h"

namespace vw {

struct Ranked {
  Key key;
  float score;
};

struct Query {
  Postings postings;
  // The words that the query would have as a stored image, so that a copy of it scores near 1.
  size_t own_size;
  size_t top;
  const std::vector<Key>* allowed;  // Ascending, or null for all.
};

// An immutable state of an index. A change makes a new one that shares most of its segments, so
// searches need no lock and are never disturbed.
class InvertedFile {
 public:
  InvertedFile(Scoring scoring, size_t word_count) : scoring_(scoring), word_count_(word_count) {}

  std::shared_ptr<const InvertedFile> change(std::vector<Key> removed,
                                             std::optional<LiveSegment> added) const;

  // Best first. Images that share no word with the query are left out.
  std::vector<Ranked> search(const Query& query) const;

  Scoring scoring() const { return scoring_; }
  size_t word_count() const { return word_count_; }
  size_t posting_count() const;
  size_t memory_bytes() const;

 private:
  // TF-IDF's weights. Every change alters all of them, so they wait for a search.
  struct Weights {
    std::vector<float> idf;
    std::vector<std::vector<float>> norms;      // Inverted, by segment and image.
    std::vector<std::vector<float>> raw_norms;  // Of the plain counts.
  };

  struct Scores {
    std::vector<float> main;
    std::vector<float> tie_break;  // May be empty.
  };

  Weights weigh() const;
  Scores score_asmk(const Query& query, size_t part) const;
  Scores score_tf_idf(const Query& query, size_t part, const Weights& weights) const;

  Scoring scoring_;
  size_t word_count_;
  std::vector<LiveSegment> parts_;
  Lazy<Weights> weights_;
};

}  // namespace vw
