#include "retrieval/sketch_matcher.h"

#include <bitset>
#include <cmath>
#include <numeric>

namespace vw {
namespace {

// Of 128 signs. Unrelated features of one word differ in about 64.
constexpr int kMostDistance = 44;
constexpr float kSupportTolerance = 6;
constexpr size_t kBuckets = 1 << 16;

View view_of(const Sketch& sketch) {
  return {sketch.keypoints, static_cast<float>(sketch.width), static_cast<float>(sketch.height),
          sketch.pixel};
}

float spread_of(const View& view, std::span<const Match> matches) {
  if (matches.empty()) return 0;
  constexpr size_t kSide = 6;
  const auto [left, right] = std::ranges::minmax(view.keypoints, {}, &Keypoint::x);
  const auto [top, bottom] = std::ranges::minmax(view.keypoints, {}, &Keypoint::y);
  const float across = kSide / (right.x - left.x + view.pixel) * 0.999f,
              down = kSide / (bottom.y - top.y + view.pixel) * 0.999f;
  const auto cell_of = [&, x = left.x, y = top.y](const Keypoint& point) {
    return static_cast<size_t>((point.y - y) * down) * kSide +
           static_cast<size_t>((point.x - x) * across);
  };
  std::bitset<kSide * kSide> reached;
  for (const Match& match : matches) reached[cell_of(view.keypoints[match.b])] = true;
  const auto near = std::ranges::count_if(
      view.keypoints, [&](const Keypoint& point) { return reached[cell_of(point)]; });
  return static_cast<float>(near) / view.keypoints.size();
}

}  // namespace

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
  return rated;
}

Verdict SketchMatcher::verify(const Sketch& stored, const VerifyOptions& options,
                              Evidence* evidence) const {
  const View a = view_of(query_), b = view_of(stored);
  const std::vector<Rated> rated = match(stored);
  std::vector<Match> matches = one_to_one(rated, a.keypoints.size(), b.keypoints.size());
  if (evidence != nullptr && !matches.empty()) {
    // The kernel of ASMK*, so that it means the same whatever the index ranks by.
    std::vector<float> kernels(b.keypoints.size());
    for (const Rated& each : rated) kernels[each.b] = std::pow(1 - each.distance / 64, 3.0f);
    for (const Match& each : matches) evidence->strength += kernels[each.b];
    evidence->strength /= std::sqrt(static_cast<float>(a.keypoints.size()) * b.keypoints.size());
    const std::vector<Match> supported = supported_matches(a, b, matches, kSupportTolerance);
    evidence->support = count_spots(b, supported);
    evidence->spread = spread_of(b, supported);
  }
  return judge(a, b, std::move(matches), options, {options.model, options.tolerance, 48, 2}, 0);
}

}  // namespace vw
