#pragma once

#include <vector>

#include "matching/locating/outline.h"
#include "matching/locating/patch.h"
#include "matching/planes.h"

namespace vw::locating {

// Where the samples of a patch lie in a picture.
struct Grid {
  size_t width;
  size_t height;
  Transform to_picture;
  double footprint;  // How many of the picture's pixels across a sample stands for.

  // The same samples in another picture, which `map` enlarges by `scale`.
  Grid through(const Transform& map, double scale) const {
    return {width, height, map.after(to_picture), footprint * scale};
  }
};

// About `step` pixels apart, and covering the extent exactly.
Grid grid_over(Extent extent, double step);

// One plane of a picture, at sizes that fall by √2.
class Pyramid {
 public:
  // A pixel of the plane is `pixel` of the picture's across.
  Pyramid(Matrix plane, double pixel);

  // The smallest level whose pixels are at most `footprint` of the picture's, or else the first.
  Rows level(double footprint) const;
  Transform to_picture(Rows level) const;

  // Beyond its edges, the plane is as it is at them.
  Patch sample(const Grid& grid) const;

 private:
  double pixel_;
  Extent extent_;
  std::vector<Matrix> levels_;
};

// A picture that can be sampled at any scale: luma, then the two planes of chroma.
struct Pyramids {
  Extent extent;
  std::array<Pyramid, 3> planes;

  explicit Pyramids(Planes source);
};

}  // namespace vw::locating
