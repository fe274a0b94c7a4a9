#pragma once

#include <vector>

#include "runtime/matrix.h"
#include "topics/document.h"

namespace vw {

// Collapsed Gibbs sampling over a corpus. A large corpus is cut into shards by its size, each
// sampled against the counts of the last sweep (Newman et al. 2009); on one shard it is exact.
class TopicTrainer {
 public:
  TopicTrainer(const GibbsSettings& settings, std::vector<Document> documents, uint64_t seed);

  void sweep();

  // Of the words given their topics, for each word.
  double log_likelihood() const;

  // A row for each topic.
  Matrix phi() const;

  const GibbsSettings& settings() const { return settings_; }
  const std::vector<Document>& documents() const { return documents_; }

 private:
  std::vector<int32_t> totals(const int32_t* counts) const;
  void sweep_shard(size_t shard, int32_t* counts);

  GibbsSettings settings_;
  std::vector<Document> documents_;
  uint64_t seed_;
  size_t sweeps_ = 0;
  size_t word_count_ = 0;
  std::vector<size_t> shard_starts_;
  Buffer<int32_t> counts_;
};

}  // namespace vw
