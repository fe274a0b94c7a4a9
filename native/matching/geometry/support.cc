#include "matching/geometry/support.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "algebra/vectors.h"
#include "runtime/parallel.h"

namespace vw::geometry {
namespace {

constexpr int kLeastVotes = 2;
// A descriptor still matches under some skew, so its map is off by this much for each unit of
// distance.
constexpr float kDrift = 0.4f;
// Of the squared distance between two maps: about a turn by 35°, or a scaling by 1.6.
constexpr float kMostMapError = 0.75f;
// Closer than this share of the reach, two features are one spot.
constexpr float kSameSpot = 0.02f;

Frame inverse(const Frame& m) {
  const float scale = 1 / (m[0] * m[3] - m[1] * m[2]);
  return {m[3] * scale, -m[1] * scale, -m[2] * scale, m[0] * scale};
}

Point apply(const Frame& m, Point p) {
  return {m[0] * p.x + m[1] * p.y, m[2] * p.x + m[3] * p.y};
}

Point offset(Point from, Point to) {
  return {to.x - from.x, to.y - from.y};
}

float square(Point p) {
  return p.x * p.x + p.y * p.y;
}

bool is_near(Point step, float reach) {
  return square(step) < reach * reach && square(step) > kSameSpot * kSameSpot * reach * reach;
}

// Both tests are made in the anchor's own frames, where its map is the identity.
bool agrees(const FramedPair& anchor, const Frame& to_a, const Frame& to_b,
            const FramedPair& other) {
  const Point in_a = apply(to_a, offset(anchor.a, other.a));
  const Point in_b = apply(to_b, offset(anchor.b, other.b));
  if (!(square(offset(in_a, in_b)) < kDrift * kDrift * std::min(square(in_a), square(in_b))))
    return false;
  const Frame map = product(product(to_b, other.b_frame), inverse(product(to_a, other.a_frame)));
  return square({map[0] - 1, map[1]}) + square({map[2], map[3] - 1}) < kMostMapError;
}

}  // namespace

Frame product(const Frame& m, const Frame& n) {
  const Point first = apply(m, {n[0], n[2]}), second = apply(m, {n[1], n[3]});
  return {first.x, second.x, first.y, second.y};
}

Frame frame_of(const Keypoint& keypoint) {
  const float angle = keypoint.angle * (std::numbers::pi_v<float> / 180);
  const float c = keypoint.size * std::cos(angle), s = keypoint.size * std::sin(angle);
  return {c, -s, s, c};
}

std::vector<bool> find_supported(std::span<const FramedPair> pairs, float a_reach, float b_reach) {
  std::vector<uint32_t> order = count_up(0, pairs.size());
  std::ranges::stable_sort(order, {}, [&](uint32_t i) { return pairs[i].a.x; });
  std::vector<bool> supported(pairs.size());
  for (ptrdiff_t at = 0; at < std::ssize(order); ++at) {
    if (at % 256 == 255) checkpoint();
    const FramedPair& anchor = pairs[order[at]];
    const Frame to_a = inverse(anchor.a_frame), to_b = inverse(anchor.b_frame);
    int votes = 0;
    for (const ptrdiff_t step : {-1, 1}) {
      for (ptrdiff_t i = at + step; i >= 0 && i < std::ssize(order) && votes < kLeastVotes;
           i += step) {
        const FramedPair& other = pairs[order[i]];
        if (std::abs(other.a.x - anchor.a.x) > a_reach) break;
        votes += is_near(offset(anchor.b, other.b), b_reach) &&
                 is_near(offset(anchor.a, other.a), a_reach) && agrees(anchor, to_a, to_b, other);
      }
    }
    supported[order[at]] = votes >= kLeastVotes;
  }
  return supported;
}

}  // namespace vw::geometry
