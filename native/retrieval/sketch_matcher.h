#pragma once

#include <vector>

#include "matching/appearance.h"
#include "matching/verification.h"
#include "retrieval/records.h"

namespace vw {

// What speaks for two images showing the same thing, be it flat or not.
struct Evidence {
  float strength =
      0;              // Of all matches by their signatures, over the root of both images' features.
  float support = 0;  // Spots whose match others nearby agree with.
  float spread = 0;   // The share of the stored image's features that lie near one of those.
  Appearance appearance;
};

// Verifies stored images against one query, from their sketches alone.
class SketchMatcher {
 public:
  explicit SketchMatcher(Sketch query);
  // It fills in `evidence`, if given, except for the appearance.
  Verdict verify(const Sketch& stored, const VerifyOptions& options,
                 Evidence* evidence = nullptr) const;

 private:
  std::vector<Rated> match(const Sketch& stored) const;

  Sketch query_;
  // The query's rows in order of the low bits of their words.
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> rows_;
  std::vector<Signature> signatures_;
};

}  // namespace vw
