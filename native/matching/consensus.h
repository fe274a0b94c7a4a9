#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "matching/transform.h"

namespace vw {

// A tentative match between a feature of the first image and one of the second.
struct Match {
  uint32_t a;
  uint32_t b;
};

// One of the two images.
struct View {
  std::span<const Keypoint> keypoints;
  float width;
  float height;
  float pixel;  // The side of a working pixel, in the image's own.
};

struct ConsensusOptions {
  Model model;      // The most general one allowed.
  float tolerance;  // In working pixels of the image that shows the scene smaller.
  size_t hypotheses;
  size_t refinements;  // How many of the best hypotheses are refined.
};

struct Consensus {
  Transform transform;
  std::vector<Match> inliers;
};

// The map from a to b that most matches agree with, in position, scale and direction. Each match
// proposes a similarity, so nothing is random (Philbin et al. 2007). Matches come best first.
Consensus find_consensus(const View& a, const View& b, std::span<const Match> matches,
                         const ConsensusOptions& options);

// The matches whose own similarity several others agree with. A solid object has many, though no
// one map holds for all of it.
std::vector<Match> supported_matches(const View& a, const View& b, std::span<const Match> matches,
                                     float tolerance);

// Tightens a consensus to the precision that the keypoints allow.
void polish(const View& a, const View& b, std::span<const Match> matches,
            const ConsensusOptions& options, Consensus& consensus);

}  // namespace vw
