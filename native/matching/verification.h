#pragma once

#include <compare>
#include <vector>

#include "matching/consensus.h"

namespace vw {

// Different pages of text share many letters, a few of which line up by chance.
inline constexpr float kLeastInlierShare = 0.15f;

struct VerifyOptions {
  Model model;
  float tolerance;  // In working pixels.
  size_t least_inliers;
  float least_coverage;
};

struct Verdict {
  bool verified = false;
  size_t tentative = 0;
  size_t inlier_count = 0;  // Inliers at one spot count once.
  float coverage = 0;
  Consensus consensus;  // Has no inliers if no map was found.
  std::vector<Point> region;

  // Makes it a verdict on the unflipped first image, given one on its mirror image.
  void unmirror(float width);
};

// A match and its distance, ordered best first.
struct Rated {
  float distance;
  uint32_t a;
  uint32_t b;

  auto operator<=>(const Rated&) const = default;
};

// The best matches, among which no feature occurs twice.
std::vector<Match> one_to_one(std::vector<Rated> rated, size_t a_count, size_t b_count);

// One corner gives several features, at several scales and directions. They are one witness.
size_t count_spots(std::span<const Point> points, float pixel);
size_t count_spots(const View& b, std::span<const Match> matches);

// Removes some inliers from the matches that they were found among.
void set_aside(std::span<const Match> inliers, size_t a_count, std::vector<Match>& matches);

// Whether tentative matches show one flat thing. A `final_tolerance` above 0 refits the map.
Verdict judge(const View& a, const View& b, std::vector<Match> matches,
              const VerifyOptions& options, const ConsensusOptions& search, float final_tolerance);

Verdict verify_features(const Features& a, float a_pixel, const Features& b, float b_pixel,
                        float ratio, const VerifyOptions& options);

}  // namespace vw
