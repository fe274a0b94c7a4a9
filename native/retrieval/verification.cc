#include "retrieval/verification.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "retrieval/coverage.h"
#include "vocabulary/exact_search.h"

namespace vw {
namespace {

// Of 128 signs. Unrelated features of one word differ in about 64.
constexpr int kMostDistance = 44;
constexpr size_t kBuckets = 1 << 16;
// Different pages of text share many letters, a few of which line up by chance.
constexpr float kLeastInlierShare = 0.15f;

// A match and its distance, ordered best first.
struct Rated {
  float distance;
  uint32_t a;
  uint32_t b;

  auto operator<=>(const Rated&) const = default;
};

std::vector<Match> one_to_one(std::vector<Rated> rated, size_t a_count, size_t b_count) {
  std::ranges::sort(rated);
  std::vector<bool> a_taken(a_count), b_taken(b_count);
  std::vector<Match> matches;
  for (const Rated& match : rated) {
    if (a_taken[match.a] || b_taken[match.b]) continue;
    a_taken[match.a] = b_taken[match.b] = true;
    matches.push_back({match.a, match.b});
  }
  return matches;
}

// One corner gives several features, at several scales and directions. They are one witness.
size_t count_spots(const View& b, std::span<const Match> matches) {
  std::vector<uint64_t> spots;
  for (const Match& match : matches) {
    const Keypoint& point = b.keypoints[match.b];
    const auto cell = [&](float value) {
      return static_cast<uint64_t>(std::fmin(std::fmax(value / (3 * b.pixel), 0.0f), 1e9f));
    };
    spots.push_back(cell(point.x) << 32 | cell(point.y));
  }
  std::ranges::sort(spots);
  return static_cast<size_t>(std::unique(spots.begin(), spots.end()) - spots.begin());
}

// A watermark may outvote a true match beneath it, so a failed map's inliers are set aside and the
// rest get another chance.
Verdict judge(const View& a, const View& b, std::vector<Match> matches,
              const VerifyOptions& options, const ConsensusOptions& search, float final_tolerance) {
  Verdict first;
  first.tentative = matches.size();
  for (int attempt = 0; attempt < 3 && matches.size() >= options.least_inliers; ++attempt) {
    Verdict verdict;
    verdict.tentative = first.tentative;
    verdict.consensus = find_consensus(a, b, matches, search);
    if (final_tolerance > 0 && !verdict.consensus.inliers.empty()) {
      polish(a, b, matches, {search.model, final_tolerance, 0, 0}, verdict.consensus);
    }
    const std::vector<Match>& inliers = verdict.consensus.inliers;
    if (inliers.empty()) break;
    verdict.inlier_count = count_spots(b, inliers);
    verdict.coverage = coverage(a, b, verdict.consensus);
    verdict.region = overlap(a, b, verdict.consensus.transform);
    const bool enough = verdict.inlier_count >= options.least_inliers;
    verdict.verified = enough && verdict.coverage >= options.least_coverage &&
                       static_cast<float>(inliers.size()) >=
                           kLeastInlierShare * static_cast<float>(matches.size());
    if (verdict.verified) return verdict;

    std::vector<bool> used(a.keypoints.size());
    for (const Match& match : inliers) used[match.a] = true;
    std::erase_if(matches, [&](const Match& match) { return used[match.a]; });
    if (attempt == 0) first = std::move(verdict);
    if (!enough) break;
  }
  return first;
}

View view_of(const Sketch& sketch) {
  return {sketch.keypoints, static_cast<float>(sketch.width), static_cast<float>(sketch.height),
          sketch.pixel};
}

}  // namespace

void Verdict::unmirror(float width) {
  consensus.transform = consensus.transform.after({{-1, 0, width - 1, 0, 1, 0, 0, 0, 1}});
}

SketchMatcher::SketchMatcher(Sketch query)
    : query_(std::move(query)),
      starts_(kBuckets + 2),
      rows_(query_.words.size()),
      signatures_(rows_.size()) {
  for (const uint32_t word : query_.words) ++starts_[word % kBuckets + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (uint32_t row = 0; row < rows_.size(); ++row) {
    const uint32_t place = starts_[query_.words[row] % kBuckets + 1]++;
    rows_[place] = row;
    signatures_[place] = query_.signatures[row];
  }
}

std::vector<Match> SketchMatcher::match(const Sketch& stored) const {
  std::vector<Rated> rated;
  std::vector<uint8_t> distances(rows_.size());
  for (uint32_t row = 0; row < stored.words.size(); ++row) {
    const uint32_t word = stored.words[row];
    const size_t first = starts_[word % kBuckets];
    const size_t count = starts_[word % kBuckets + 1] - first;
    if (count == 0) continue;
    simd::hamming_distances(stored.signatures[row], &signatures_[first], count, distances.data());
    size_t best = count;
    int least = kMostDistance + 1;
    for (size_t i = 0; i < count; ++i) {
      if (distances[i] >= least || query_.words[rows_[first + i]] != word) continue;
      least = distances[best = i];
    }
    if (best < count) {
      rated.push_back({static_cast<float>(least), rows_[first + best] / query_.assignments,
                       row / stored.assignments});
    }
  }
  return one_to_one(std::move(rated), query_.keypoints.size(), stored.keypoints.size());
}

Verdict SketchMatcher::verify(const Sketch& stored, const VerifyOptions& options) const {
  return judge(view_of(query_), view_of(stored), match(stored), options,
               {options.model, options.tolerance, 48, 2}, 0);
}

std::vector<Match> match_descriptors(Rows a, Rows b, float ratio) {
  if (b.count < 2) return {};
  const Neighbours nearest = ExactSearch(b).find(a, 2);
  std::vector<Rated> rated;
  for (uint32_t i = 0; i < a.count; ++i) {
    const float first = nearest.distances[2 * i];
    const float second = nearest.distances[2 * i + 1];
    if (first < ratio * ratio * second)
      rated.push_back({first / second, i, static_cast<uint32_t>(nearest.indices[2 * i])});
  }
  return one_to_one(std::move(rated), a.count, b.count);
}

Verdict verify_features(const Features& a, float a_pixel, const Features& b, float b_pixel,
                        float ratio, const VerifyOptions& options) {
  const View first{a.keypoints, static_cast<float>(a.width), static_cast<float>(a.height), a_pixel};
  const View second{b.keypoints, static_cast<float>(b.width), static_cast<float>(b.height),
                    b_pixel};
  return judge(first, second, match_descriptors(a.descriptors.rows(), b.descriptors.rows(), ratio),
               options, {options.model, 1.33f * options.tolerance, 256, 6}, options.tolerance);
}

}  // namespace vw
