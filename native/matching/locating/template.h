#pragma once

#include <optional>

#include "features/features.h"
#include "matching/locating/pyramid.h"

namespace vw::locating {

// Nothing narrower than this many pixels can be told from other things.
inline constexpr double kLeastSide = 6;

// The picture that is looked for.
struct Template {
  Pyramids picture;
  std::optional<Pyramid> opacity;
  Features features;
  // The plane that shows the pattern best: luma, unless the picture's colours are equally bright.
  size_t plane = 0;
  // Its opaque part is too plain or too thin to be found by itself, so its shape is the pattern,
  // which shows against any plain background.
  bool is_silhouette = false;
  // It has no pattern, or has one only at its edge, where the background mixes with it.
  bool is_flat = false;
  // From 0 for a button to 1 for a picture with so much detail that most of it tells what it is.
  double richness = 0;

  // `alpha` is empty for an opaque picture.
  Template(Rows rgb, Matrix alpha);

  Extent extent() const { return picture.extent; }
  const Pyramid& pattern() const { return is_silhouette ? *opacity : picture.planes[plane]; }

  // 1 for the samples that count, and 0 for those that may show the background: where it is
  // transparent, within `margin` pixels of an edge, and at the corners, which are often rounded.
  Patch mask(const Grid& grid, double margin) const;

  // The distance between samples at which the pattern is first sought, in its own pixels.
  double coarse_step() const;
};

}  // namespace vw::locating
