#pragma once

#include <vector>

#include "matching/verification.h"
#include "retrieval/records.h"

namespace vw {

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

}  // namespace vw
