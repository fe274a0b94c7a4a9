#include "topics/training.h"

#include <bit>
#include <cmath>
#include <mutex>

#include "runtime/parallel.h"

namespace vw {
namespace {

constexpr size_t kMostShards = 16;
constexpr size_t kFewestShardDocuments = 32;
constexpr size_t kFewestShardWords = 100000;
// Words between two chances to pause or cancel.
constexpr size_t kStretch = 1 << 20;

}  // namespace

TopicTrainer::TopicTrainer(const GibbsSettings& settings, std::vector<Document> documents,
                           uint64_t seed)
    : settings_(settings),
      documents_(std::move(documents)),
      seed_(seed),
      counts_(settings.words * settings.stride()) {
  for (const Document& document : documents_) word_count_ += document.words.size();
  require(word_count_ > 0 && word_count_ < size_t{1} << 31, "a corpus has from 1 to 2^31 words");
  std::ranges::fill(counts_, 0);
  Random random(seed);
  for (Document& document : documents_) {
    checkpoint();
    document.start(settings, random);
    for (size_t i = 0; i < document.words.size(); ++i)
      ++counts_[document.words[i] * settings.stride() + document.topics[i]];
  }

  // Each shard copies the counts, which must stay small beside its own work.
  const size_t affordable = std::min(documents_.size() / kFewestShardDocuments,
                                     word_count_ / std::max(kFewestShardWords, counts_.size() / 2));
  const size_t shards = std::bit_floor(std::clamp<size_t>(affordable, 1, kMostShards));
  for (size_t i = 0, words = 0; i < documents_.size(); words += documents_[i++].words.size()) {
    if (words < word_count_ && words * shards >= shard_starts_.size() * word_count_)
      shard_starts_.push_back(i);
  }
  shard_starts_.push_back(documents_.size());
}

std::vector<int32_t> TopicTrainer::totals(const int32_t* counts) const {
  std::vector<int32_t> sums(settings_.stride());
  for (size_t word = 0; word < settings_.words; ++word, counts += sums.size()) {
    std::transform(sums.begin(), sums.end(), counts, sums.begin(), std::plus());
  }
  return sums;
}

void TopicTrainer::sweep_shard(size_t shard, int32_t* counts) {
  Random random(seed_, 1 + sweeps_ * kMostShards + shard);
  std::vector<int32_t> sums = totals(counts);
  std::vector<simd::Sites> stretch;
  size_t words = 0;
  for (size_t i = shard_starts_[shard]; i < shard_starts_[shard + 1]; ++i) {
    stretch.push_back(documents_[i].sites());
    words += stretch.back().count;
    if (i + 1 < shard_starts_[shard + 1] && (words < kStretch || stretch.size() % 8 != 0)) continue;
    checkpoint();
    simd::sweep_learning(settings_, stretch, counts, sums.data(), random);
    stretch.clear();
    words = 0;
  }
}

void TopicTrainer::sweep() {
  const size_t shards = shard_starts_.size() - 1;
  if (shards == 1) {
    sweep_shard(0, counts_.data());
  } else {
    Buffer<int32_t> next(counts_.size());
    std::ranges::copy(counts_, next.data());
    std::mutex merging;
    parallel_for(shards, [&](size_t shard) {
      Buffer<int32_t> own(counts_.size());
      std::ranges::copy(counts_, own.data());
      sweep_shard(shard, own.data());
      const std::lock_guard lock(merging);
      std::ranges::transform(own, counts_, own.data(), std::minus());
      std::ranges::transform(own, next, next.data(), std::plus());
    });
    counts_ = std::move(next);
  }
  ++sweeps_;
}

// Griffiths and Steyvers 2004.
double TopicTrainer::log_likelihood() const {
  const double beta = settings_.beta;
  const double smoothing = beta * static_cast<double>(settings_.words);
  const double empty = std::lgamma(beta);
  double total = 0;
  for (const int32_t count : counts_) {
    if (count > 0) total += std::lgamma(count + beta) - empty;
  }
  for (const int32_t count : totals(counts_.data()))
    total -= std::lgamma(count + smoothing) - std::lgamma(smoothing);
  return total / static_cast<double>(word_count_);
}

Matrix TopicTrainer::phi() const {
  const std::vector<int32_t> sums = totals(counts_.data());
  const double beta = settings_.beta;
  Matrix phi(Element::kFloat, settings_.topics, settings_.words);
  for (size_t topic = 0; topic < settings_.topics; ++topic) {
    for (size_t word = 0; word < settings_.words; ++word) {
      phi.floats(topic)[word] =
          static_cast<float>((counts_[word * sums.size() + topic] + beta) /
                             (sums[topic] + beta * static_cast<double>(settings_.words)));
    }
  }
  return phi;
}

}  // namespace vw
