#pragma once

#include "matching/appearance.h"
#include "matching/verification.h"

namespace vw {

// What speaks for two images showing the same thing, be it flat or not.
struct Evidence {
  float strength =
      0;  // Of all matches by their signatures, over the root of both images' features.
  size_t support = 0;  // Spots whose match several others agree with.
  float coverage = 0;  // As in a verdict, but by the matches that follow the map closely.
  Appearance appearance;
};

// A query and a stored image, with their tentative matches.
struct Pairing {
  View query, stored;
  std::vector<Rated> rated;    // By the share of their signatures' bits that differ.
  std::vector<Match> matches;  // The best of those, one to one.
};

// The appearance needs both maps of colours. With `flipped_width`, the query is the mirror image of
// `photo`.
struct Colours {
  const ColourMap* photo;
  std::span<const uint8_t> layout;
  float flipped_width;
};

Evidence gather_evidence(const Pairing& pairing, const Verdict& verdict, const Colours& colours);

}  // namespace vw
