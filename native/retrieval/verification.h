#pragma once

#include <vector>

#include "retrieval/consensus.h"
#include "retrieval/records.h"

namespace vw {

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

// Verifies stored images against one query, from their sketches alone.
class SketchMatcher {
 public:
  explicit SketchMatcher(Sketch query);
  Verdict verify(const Sketch& stored, const VerifyOptions& options) const;

 private:
  std::vector<Match> match(const Sketch& stored) const;

  Sketch query_;
  // The query's rows in order of the low bits of their words.
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> rows_;
  std::vector<Signature> signatures_;
};

// Matches descriptors with Lowe's ratio test, one to one and best first.
std::vector<Match> match_descriptors(Rows a, Rows b, float ratio);

Verdict verify_features(const Features& a, float a_pixel, const Features& b, float b_pixel,
                        float ratio, const VerifyOptions& options);

}  // namespace vw
