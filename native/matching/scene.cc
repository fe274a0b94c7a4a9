#include "matching/scene.h"

#include <algorithm>
#include <cmath>

#include "matching/coverage.h"

namespace vw {
namespace {

// Neighbours lie within this share of an image's diagonal.
constexpr float kNeighbourhood = 0.15f;
// A line is easier to hit than a point, so epipolar lines need more than kLeastInlierShare.
constexpr float kLeastShareOnLines = 0.3f;
// A watermark or a frame is never squeezed by this much.
constexpr float kSteep = 2;

Point position(const Keypoint& keypoint) {
  return {keypoint.x, keypoint.y};
}

// Moves the matches that have support to the front, and returns their number.
size_t put_supported_first(const FramedView& a, const FramedView& b, std::vector<Match>& matches) {
  if (a.frames.empty() || b.frames.empty()) return matches.size();
  std::vector<geometry::FramedPair> pairs;
  for (const auto& [i, j] : matches)
    pairs.push_back({position(a.keypoints[i]), position(b.keypoints[j]), a.frames[i], b.frames[j]});
  const std::vector<bool> supported =
      geometry::find_supported(pairs, kNeighbourhood * std::hypot(a.width, a.height),
                               kNeighbourhood * std::hypot(b.width, b.height));
  std::vector<Match> first, rest;
  for (size_t i = 0; i < matches.size(); ++i) (supported[i] ? first : rest).push_back(matches[i]);
  std::ranges::copy(rest, std::ranges::copy(first, matches.begin()).out);
  return first.size();
}

// Large features are placed less well.
std::vector<WeightedPair> pairs_of(const View& a, const View& b, std::span<const Match> matches) {
  std::vector<WeightedPair> pairs;
  for (const Match& match : matches) {
    const Keypoint &from = a.keypoints[match.a], &to = b.keypoints[match.b];
    const float size = (from.size / a.pixel + to.size / b.pixel) / 2;
    pairs.push_back({position(from), position(to), 1 / (1 + size * size / 16)});
  }
  return pairs;
}

// For singular values p and q, the squared entries over the determinant are p / q + q / p.
bool is_steep(const View& a, const Consensus& consensus) {
  const auto steep = std::ranges::count_if(consensus.inliers, [&](const Match& match) {
    const auto [xx, xy, yx, yy] = consensus.transform.derivative(position(a.keypoints[match.a]));
    return xx * xx + xy * xy + yx * yx + yy * yy >
           (kSteep + 1 / kSteep) * std::abs(xx * yy - xy * yx);
  });
  return 2 * steep > std::ssize(consensus.inliers);
}

// With depth the overlap is not known, so all of b stands for it.
float coverage_of_all(const View& b, std::span<const Match> inliers) {
  Consensus own;
  for (const Match& match : inliers) own.inliers.push_back({match.b, match.b});
  return coverage(b, b, own);
}

SceneVerdict judge_once(const FramedView& a, const View& b, std::span<const Match> matches,
                        size_t likely, const SceneOptions& options) {
  SceneVerdict result;
  auto& [verdict, estimate, points] = result;
  const std::vector<WeightedPair> pairs = pairs_of(a, b, matches);
  estimate = geometry::estimate(pairs, likely, a.pixel, b.pixel, options.estimate);
  for (const uint32_t i : estimate.inliers) {
    verdict.consensus.inliers.push_back(matches[i]);
    points.insert(points.end(), {pairs[i].from, pairs[i].to});
  }
  verdict.inlier_count = estimate.witnesses;
  verdict.verified = estimate.verified;
  if (!a.frames.empty()) {
    const auto agreeing =
        std::ranges::lower_bound(estimate.inliers, likely) - estimate.inliers.begin();
    const float share = estimate.map ? kLeastInlierShare : kLeastShareOnLines;
    verdict.verified &= static_cast<float>(agreeing) >= share * static_cast<float>(likely);
  }
  if (!estimate.map) {
    verdict.coverage = coverage_of_all(b, verdict.consensus.inliers);
    return result;
  }
  verdict.consensus.transform = *estimate.map;
  verdict.coverage = coverage(a, b, verdict.consensus);
  verdict.region = overlap(a, b, *estimate.map);
  verdict.verified &= verdict.coverage >= options.least_coverage || is_steep(a, verdict.consensus);
  return result;
}

}  // namespace

std::vector<geometry::Frame> frames_of(std::span<const Keypoint> keypoints) {
  std::vector<geometry::Frame> frames(keypoints.size());
  std::ranges::transform(keypoints, frames.begin(), geometry::frame_of);
  return frames;
}

// As in `judge`, a map that fails gives way to the matches that it may have outvoted.
SceneVerdict judge_scene(const FramedView& a, const FramedView& b, std::vector<Match> matches,
                         const SceneOptions& options) {
  const size_t tentative = matches.size();
  SceneVerdict first;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const size_t likely = put_supported_first(a, b, matches);
    if (!options.lone_inliers) matches.resize(likely);
    if (2 * likely < options.estimate.least_inliers) break;
    SceneVerdict result = judge_once(a, b, matches, likely, options);
    const bool again = !result.verdict.verified && result.estimate.verified && result.estimate.map;
    set_aside(result.verdict.consensus.inliers, a.keypoints.size(), matches);
    if (attempt == 0 || result.verdict.verified) first = std::move(result);
    if (!again) break;
  }
  first.verdict.tentative = tentative;
  return first;
}

}  // namespace vw
