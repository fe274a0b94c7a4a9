// The searching half of InvertedFile.
#include <algorithm>
#include <tuple>

#include "retrieval/inverted_file.h"
#include "runtime/parallel.h"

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

// The best images so far for one query, from any number of threads.
class Leaders {
 public:
  // `tie_breaks` may be null. Images that do not beat `floor` are left out.
  void offer(const Query& query, const LiveSegment& part, const float* scores,
             const float* tie_breaks, Candidate floor) {
    std::unique_lock lock(mutex_);
    floor = floor_.value_or(floor);
    lock.unlock();
    std::vector<Candidate> found;
    for (size_t image = 0; image < part.segment->keys.size(); ++image) {
      if (scores[image] < floor.score || part.removed[image]) continue;
      const Candidate candidate{scores[image], tie_breaks ? tie_breaks[image] : 0,
                                part.segment->keys[image]};
      if (!is_better(candidate, floor)) continue;
      if (query.allowed != nullptr && !std::ranges::binary_search(*query.allowed, candidate.key))
        continue;
      found.push_back(candidate);
      if (found.size() / 2 >= query.top) floor = keep_best(found, query.top);
    }
    lock.lock();
    best_.insert(best_.end(), found.begin(), found.end());
    if (best_.size() > query.top) floor_ = keep_best(best_, query.top);
  }

  std::vector<Ranked> ranking() {
    std::ranges::sort(best_, is_better);
    std::vector<Ranked> ranking;
    for (const Candidate& candidate : best_) ranking.push_back({candidate.key, candidate.score});
    return ranking;
  }

 private:
  // Returns the last of them.
  static Candidate keep_best(std::vector<Candidate>& candidates, size_t top) {
    std::ranges::nth_element(candidates, candidates.begin() + static_cast<ptrdiff_t>(top - 1),
                             is_better);
    candidates.resize(top);
    return candidates.back();
  }

  std::mutex mutex_;
  std::vector<Candidate> best_;
  std::optional<Candidate> floor_;
};

// One query's interest in one list.
struct Probe {
  uint32_t word;
  uint16_t summary;
  uint16_t query;
};

// In the order of their words, so that queries which share a list read it from memory once.
std::vector<Probe> probes_of(std::span<const Query> queries) {
  std::vector<Probe> probes;
  for (uint16_t query = 0; query < queries.size(); ++query) {
    const Postings& postings = *queries[query].postings;
    const auto merged = static_cast<ptrdiff_t>(probes.size());
    for (size_t i = 0; i < postings.words().size(); ++i)
      probes.push_back({postings.words()[i], postings.summary(i), query});
    std::ranges::inplace_merge(probes, probes.begin() + merged, {}, &Probe::word);
  }
  return probes;
}

// The votes for each image of the segment, for one query after another.
std::vector<float> count_votes(const Segment& segment, std::span<const Probe> probes,
                               size_t queries) {
  const size_t images = segment.keys.size();
  std::vector<uint16_t> votes((queries - 1) * images + segment.number_range());
  std::vector<float> totals(queries * images);
  constexpr size_t kBatch = 1024;
  constexpr size_t kUsual = 4;  // Most short lists have at most this many pieces.
  constexpr size_t kAhead = 16;
  simd::ListPiece pieces[kBatch + kUsual];
  size_t count = 0;
  const auto flush = [&] {
    simd::add_votes({pieces, std::exchange(count, 0)}, segment.postings.data(), votes.data());
  };
  // Narrow counters stay in the nearest cache, and are emptied before they can overflow.
  constexpr size_t kMostProbes = 65535 / simd::kMostVotes;
  for (size_t begin = 0; begin < probes.size(); begin += kMostProbes) {
    for (size_t i = begin; i < std::min(probes.size(), begin + kMostProbes); ++i) {
      prefetch(&segment.starts[probes[std::min(i + kAhead, probes.size() - 1)].word], 1);
      const auto [word, summary, query] = probes[i];
      const uint32_t end = segment.starts[word + 1];
      for (uint32_t at = segment.starts[word]; at < end; at += kUsual * simd::kPiecePostings) {
        // Writing more pieces than the list has is quicker than a branch on how many it has.
        for (uint32_t j = 0; j < kUsual; ++j) {
          const uint32_t first = at + j * simd::kPiecePostings;
          pieces[count + j] = {first, end - first, summary, static_cast<uint32_t>(query * images)};
        }
        count += std::min(kUsual, divide_up(end - at, simd::kPiecePostings));
        if (count >= kBatch) flush();
      }
    }
    flush();
    for (size_t i = 0; i < totals.size(); ++i) totals[i] += std::exchange(votes[i], 0);
  }
  return totals;
}

// Nearly all votes are by chance, so an image's share of them goes with its size. That is taken
// away, or large images would crowd out the small.
void rank_by_votes(std::span<const LiveSegment> parts, std::span<const Query> queries,
                   std::span<Leaders> leaders) {
  const std::vector<Probe> probes = probes_of(queries);
  std::vector<std::vector<float>> votes(parts.size());
  parallel_for(parts.size(), [&](size_t part) {
    votes[part] = count_votes(*parts[part].segment, probes, queries.size());
  });
  parallel_for(queries.size(), [&](size_t i) {
    const auto votes_in = [&](size_t part) {
      const size_t images = parts[part].segment->keys.size();
      return std::span(votes[part]).subspan(i * images, images);
    };
    uint64_t all_votes = 0, all_postings = 1;
    for (size_t part = 0; part < parts.size(); ++part) {
      for (const float each : votes_in(part)) all_votes += static_cast<int64_t>(each);
      all_postings += parts[part].segment->posting_count();
    }
    const float chance = static_cast<float>(all_votes) / static_cast<float>(all_postings);
    for (size_t part = 0; part < parts.size(); ++part) {
      const Segment& segment = *parts[part].segment;
      const std::span<float> scores = votes_in(part);
      for (size_t image = 0; image < scores.size(); ++image) {
        scores[image] -= chance * static_cast<float>(static_cast<int32_t>(segment.sizes[image]));
        scores[image] *= segment.scales[image];
      }
      leaders[i].offer(queries[i], parts[part], scores.data(), nullptr, {-HUGE_VALF, 0, 0});
    }
  });
}

}  // namespace

std::shared_ptr<const TfIdf> InvertedFile::weigh() const {
  std::unique_lock lock(latest_->mutex);
  const std::shared_ptr<const TfIdf> earlier = latest_->weights;
  lock.unlock();
  const auto weights = std::make_shared<const TfIdf>(parts_, word_count_, earlier.get());
  lock.lock();
  return latest_->weights = weights;
}

std::vector<std::vector<Ranked>> InvertedFile::search(std::span<const Query> queries) const {
  require(!queries.empty() && queries.size() <= kMostQueries, "a scan serves 1 to 255 queries");
  std::vector<Leaders> leaders(queries.size());
  if (scoring_ == Scoring::kTfIdf) {
    const TfIdf& weights = *weights_.get([&] { return weigh(); });
    parallel_for(parts_.size() * queries.size(), [&](size_t task) {
      const size_t part = task / queries.size(), i = task % queries.size();
      const auto [main, tie_break] =
          weights.score(*queries[i].postings, *parts_[part].segment, part);
      leaders[i].offer(queries[i], parts_[part], main.data(), tie_break.data(), {0, 0, 0});
    });
  } else {
    rank_by_votes(parts_, queries, leaders);
  }
  std::vector<std::vector<Ranked>> rankings;
  for (Leaders& each : leaders) rankings.push_back(each.ranking());
  return rankings;
}

}  // namespace vw
