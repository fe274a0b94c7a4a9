#include "retrieval/evidence.h"

#include <cmath>

#include "matching/coverage.h"
#include "retrieval/asmk.h"

namespace vw {
namespace {

// In working pixels.
constexpr float kSupportTolerance = 6;
constexpr float kLooseTolerance = 12;
constexpr float kCloseTolerance = 4;
// Fewer agree by chance, so their map means nothing.
constexpr size_t kLeastInliers = 5;

// The kernel of ASMK*, so that it means the same whatever the index ranks by.
float strength_of(const Pairing& pairing) {
  std::vector<float> distances(pairing.stored.keypoints.size());
  for (const Rated& each : pairing.rated) distances[each.b] = each.distance;
  float sum = 0;
  for (const Match& each : pairing.matches) sum += selectivity(distances[each.b]);
  return sum / std::sqrt(static_cast<float>(pairing.query.keypoints.size()) * distances.size());
}

}  // namespace

Evidence gather_evidence(const Pairing& pairing, const Verdict& verdict, const Colours& colours) {
  const auto& [a, b, rated, matches] = pairing;
  Evidence evidence;
  if (matches.empty()) return evidence;
  evidence.strength = strength_of(pairing);
  evidence.support = count_spots(b, supported_matches(a, b, matches, kSupportTolerance));
  if (verdict.inlier_count < kLeastInliers) return evidence;

  Verdict close = verdict;
  // A map that was found in one part of a slanted picture reaches the rest only if it is first
  // loose.
  for (const float tolerance : {kLooseTolerance, kCloseTolerance})
    polish(a, b, matches, {Model::kHomography, tolerance, 0, 0}, close.consensus);
  if (close.consensus.inliers.size() < kLeastInliers)
    close.consensus.transform = verdict.consensus.transform;
  evidence.coverage = coverage(a, b, close.consensus);
  if (colours.flipped_width > 0) close.unmirror(colours.flipped_width);
  if (colours.photo != nullptr && !colours.layout.empty())
    evidence.appearance = compare_appearance(ColourMap::parse(colours.layout), *colours.photo,
                                             close.consensus.transform.inverse());
  return evidence;
}

}  // namespace vw
