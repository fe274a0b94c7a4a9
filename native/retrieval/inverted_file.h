#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "retrieval/tf_idf.h"
#include "runtime/lazy.h"

namespace vw {

struct Ranked {
  Key key;
  float score;
};

struct Query {
  const Postings* postings;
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

  // For each query, the best first. TF-IDF's scores are final, and leave out the images that share
  // no word. Those of ASMK* come from 16 bits of each signature, and only choose whom to score.
  std::vector<std::vector<Ranked>> search(std::span<const Query> queries) const;

  Scoring scoring() const { return scoring_; }
  size_t word_count() const { return word_count_; }
  size_t posting_count() const;
  size_t memory_bytes() const;

 private:
  // An image's counter must be found within 24 bits.
  static constexpr size_t kMostQueries = 255;

  // The weights that were last worked out, for whichever state of this index.
  struct Latest {
    std::mutex mutex;
    std::shared_ptr<const TfIdf> weights;
  };

  std::shared_ptr<const TfIdf> weigh() const;

  Scoring scoring_;
  size_t word_count_;
  std::vector<LiveSegment> parts_;
  Lazy<std::shared_ptr<const TfIdf>> weights_;
  std::shared_ptr<Latest> latest_ = std::make_shared<Latest>();
};

}  // namespace vw
