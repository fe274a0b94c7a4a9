#pragma once

#include <optional>
#include <vector>

#include "matching/consensus.h"
#include "matching/locating/template.h"

namespace vw::locating {

// Those on its opaque part, in its own pixels.
Features template_features(const Template& wanted);

// Gives the maps that keypoints agree on, one after another.
class KeypointSearch {
 public:
  KeypointSearch(const Template& wanted, const Pyramids& scene);

  // The best map among the matches that no earlier one has used.
  std::optional<Transform> next();

  // Sets aside the matches in a part of the scene that is explained.
  void exclude(const Outline& outline);

 private:
  View template_;
  Features scene_;
  std::vector<Match> matches_;
};

}  // namespace vw::locating
