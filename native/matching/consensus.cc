#include "matching/consensus.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace vw {
namespace {

constexpr float kMostScaleError = 1.65f;
constexpr float kLeastCosine = 0.866f;  // 30°.
constexpr float kMostAnisotropy = 3;
// A similarity from one keypoint is off by about this much for each unit of distance from it.
constexpr float kDrift = 0.2f;
constexpr size_t kMostVoters = 1024;

float square(float value) {
  return value * value;
}

// The matches as plain arrays, so that the loops over them vectorise.
class Pairs {
 public:
  Pairs(const View& a, const View& b, std::span<const Match> matches)
      : a_(a), b_(b), matches_(matches) {
    for (const Match& match : matches) {
      const Keypoint& from = a.keypoints[match.a];
      const Keypoint& to = b.keypoints[match.b];
      constexpr float kRadians = std::numbers::pi_v<float> / 180;
      ax_.push_back(from.x);
      ay_.push_back(from.y);
      bx_.push_back(to.x);
      by_.push_back(to.y);
      scale_.push_back(to.size / from.size);
      cosine_.push_back(std::cos((to.angle - from.angle) * kRadians));
      sine_.push_back(std::sin((to.angle - from.angle) * kRadians));
    }
  }

  size_t size() const { return matches_.size(); }

  // Flags the first `count` matches that agree with the similarity of match `anchor`.
  size_t vote(size_t anchor, float tolerance, size_t count, uint32_t* __restrict agrees) const {
    const float scale = scale_[anchor], cosine = cosine_[anchor], sine = sine_[anchor];
    const float ax = ax_[anchor], ay = ay_[anchor], bx = bx_[anchor], by = by_[anchor];
    const float near = square(tolerance * unit(scale));
    uint32_t votes = 0;
    for (size_t i = 0; i < count; ++i) {
      const float x = scale * (cosine * (ax_[i] - ax) - sine * (ay_[i] - ay));
      const float y = scale * (sine * (ax_[i] - ax) + cosine * (ay_[i] - ay));
      const float error = square(bx + x - bx_[i]) + square(by + y - by_[i]);
      const uint32_t in_place = error <= near + square(kDrift) * (x * x + y * y);
      const uint32_t not_larger = scale_[i] <= scale * kMostScaleError;
      const uint32_t not_smaller = scale <= scale_[i] * kMostScaleError;
      const uint32_t in_line = cosine * cosine_[i] + sine * sine_[i] >= kLeastCosine;
      agrees[i] = in_place & not_larger & not_smaller & in_line;
      votes += agrees[i];
    }
    return votes;
  }

  struct Agreement {
    uint32_t index;
    float error;  // Squared, in working pixels.
  };

  // The matches within `tolerance` of the map whose scale and direction also follow it.
  std::vector<Agreement> agreeing(const Transform& map, float tolerance) const {
    std::vector<Agreement> found;
    for (uint32_t i = 0; i < size(); ++i) {
      const Point from{ax_[i], ay_[i]};
      const Point to = map(from);
      const float distance = square(to.x - bx_[i]) + square(to.y - by_[i]);
      if (!(distance <= square(tolerance * unit(scale_[i] * kMostScaleError))) ||
          map.depth(from) <= 0)
        continue;
      const auto [xx, xy, yx, yy] = map.derivative(from);
      // The nearest similarity, and the size of what is left.
      const float c = (xx + yy) / 2, s = (yx - xy) / 2;
      const float conformal = std::sqrt(c * c + s * s);
      const float skew = std::sqrt(square(xx - yy) + square(xy + yx)) / 2;
      if (!(conformal + skew <= kMostAnisotropy * (conformal - skew))) continue;
      const float scale = std::sqrt(xx * yy - xy * yx);
      const float error = distance / square(unit(scale));
      if (error > square(tolerance) || scale > scale_[i] * kMostScaleError ||
          scale_[i] > scale * kMostScaleError)
        continue;
      // Skew turns gradients by different amounts, depending on their direction.
      if (c * cosine_[i] + s * sine_[i] >= kLeastCosine * conformal - skew / 2)
        found.push_back({i, error});
    }
    return found;
  }

  // Weights fall with the error (Cauchy), and with size, since large features are placed less well.
  std::optional<Transform> refit(const Transform& map, std::span<const Agreement> found,
                                 float spread, Model model) const {
    std::vector<WeightedPair> pairs;
    pairs.reserve(found.size());
    for (const auto& [i, error] : found) {
      const Point from{ax_[i], ay_[i]};
      const float size = b_.keypoints[matches_[i].b].size / unit(scale_[i]);
      const auto depth = static_cast<float>(map.depth(from));
      pairs.push_back({from,
                       {bx_[i], by_[i]},
                       1 / (square(1 + error / square(spread)) * (1 + size / 8) * square(depth))});
    }
    return fit_transform(pairs, model);
  }

  Consensus consensus(const Transform& map, std::span<const Agreement> found) const {
    Consensus result{map, {}};
    for (const Agreement& agreement : found) result.inliers.push_back(matches_[agreement.index]);
    return result;
  }

 private:
  // The coarser of the two working pixels, in b's own, where the map enlarges by `scale`.
  float unit(float scale) const { return std::max(b_.pixel, scale * a_.pixel); }

  const View& a_;
  const View& b_;
  std::span<const Match> matches_;
  std::vector<float> ax_, ay_, bx_, by_, scale_, cosine_, sine_;
};

// The freest model that so many points can support.
Model model_for(size_t points, Model most) {
  return std::min(most, points < 6    ? Model::kSimilarity
                        : points < 16 ? Model::kAffine
                                      : Model::kHomography);
}

// Alternates between fitting and choosing inliers, for as long as they grow.
Consensus grow(const Pairs& pairs, std::vector<Pairs::Agreement> found,
               const ConsensusOptions& options) {
  Transform map;
  Consensus best;
  for (int round = 0; round < 10; ++round) {
    // The votes still hold outliers, so the first rounds are stiff and generous.
    const Model model = std::min(model_for(found.size(), options.model),
                                 round < 2 ? Model::kAffine : Model::kHomography);
    auto fitted = pairs.refit(map, found, options.tolerance, model);
    if (!fitted) fitted = pairs.refit(map, found, options.tolerance, Model::kSimilarity);
    if (!fitted) break;
    map = *fitted;
    found = pairs.agreeing(map, options.tolerance * (round == 0 ? 4 : 2));
    std::vector<Pairs::Agreement> close = found;
    std::erase_if(close, [&](const auto& one) { return one.error > square(options.tolerance); });
    if (close.size() > best.inliers.size()) {
      best = pairs.consensus(map, close);
    } else if (round > 2) {
      break;
    }
  }
  return best;
}

}  // namespace

Consensus find_consensus(const View& a, const View& b, std::span<const Match> matches,
                         const ConsensusOptions& options) {
  const Pairs pairs(a, b, matches);
  std::vector<uint32_t> agrees(pairs.size());
  std::vector<std::pair<size_t, size_t>> proposals;  // Votes, and the match.
  for (size_t anchor = 0; anchor < std::min(options.hypotheses, pairs.size()); ++anchor) {
    const size_t votes =
        pairs.vote(anchor, options.tolerance, std::min(kMostVoters, pairs.size()), agrees.data());
    if (votes >= 4) proposals.emplace_back(votes, anchor);
  }
  std::ranges::stable_sort(proposals, std::greater(), &std::pair<size_t, size_t>::first);

  Consensus best;
  size_t refined = 0;
  for (const auto& [votes, anchor] : proposals) {
    if (refined == options.refinements || 4 * votes < proposals[0].first) break;
    const auto is_anchor = [&, id = matches[anchor].a](const Match& match) {
      return match.a == id;
    };
    if (std::ranges::any_of(best.inliers, is_anchor)) continue;
    ++refined;
    pairs.vote(anchor, options.tolerance, pairs.size(), agrees.data());
    std::vector<Pairs::Agreement> voters;
    for (uint32_t i = 0; i < pairs.size(); ++i) {
      if (agrees[i]) voters.push_back({i, 0});
    }
    Consensus grown = grow(pairs, std::move(voters), options);
    if (grown.inliers.size() > best.inliers.size()) best = std::move(grown);
  }
  return best;
}

std::vector<Match> supported_matches(const View& a, const View& b, std::span<const Match> matches,
                                     float tolerance) {
  constexpr size_t kMostMatches = 256, kLeastVotes = 4;
  const Pairs pairs(a, b, matches.first(std::min(kMostMatches, matches.size())));
  std::vector<uint32_t> agrees(pairs.size());
  std::vector<Match> supported;
  for (size_t i = 0; i < pairs.size(); ++i) {
    if (pairs.vote(i, tolerance, pairs.size(), agrees.data()) >= kLeastVotes)
      supported.push_back(matches[i]);
  }
  return supported;
}

void polish(const View& a, const View& b, std::span<const Match> matches,
            const ConsensusOptions& options, Consensus& consensus) {
  const Pairs pairs(a, b, matches);
  Transform map = consensus.transform;
  std::vector<Pairs::Agreement> found = pairs.agreeing(map, options.tolerance);
  for (int round = 0; round < 8 && !found.empty(); ++round) {
    // The spread follows the median error, so exact copies are fitted exactly.
    std::vector<Pairs::Agreement> by_error = found;
    const auto middle = by_error.begin() + static_cast<ptrdiff_t>(by_error.size() / 2);
    std::ranges::nth_element(by_error, middle, {}, &Pairs::Agreement::error);
    const auto fitted = pairs.refit(map, found, 0.05f + 3 * std::sqrt(middle->error),
                                    model_for(found.size(), options.model));
    if (!fitted) break;
    map = *fitted;
    found = pairs.agreeing(map, options.tolerance);
  }
  consensus = pairs.consensus(map, found);
}

}  // namespace vw
