#pragma once

#include <vector>

#include "retrieval/evidence.h"
#include "retrieval/sketch.h"

namespace vw {

// Verifies stored images against one query, from their sketches alone.
class SketchMatcher {
 public:
  // The stored images must have signatures of that width.
  SketchMatcher(Sketch query, size_t signature_bits);
  // The result refers to both sketches.
  Pairing pair_with(const Sketch& stored) const;
  static Verdict verify(const Pairing& pairing, const VerifyOptions& options);

 private:
  std::vector<Rated> match(const Sketch& stored) const;

  Sketch query_;
  size_t signature_bits_;
  // The query's rows in order of the low bits of their words.
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> rows_;
  std::vector<Signature> signatures_;
};

}  // namespace vw
