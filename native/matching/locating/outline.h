#pragma once

#include <array>

#include "matching/transform.h"

// The geometry of a rectangle of pixels under a map.
namespace vw::locating {

struct Extent {
  double width;
  double height;

  double area() const { return width * height; }
  Point centre() const {
    return {static_cast<float>(width - 1) / 2, static_cast<float>(height - 1) / 2};
  }
};

// From the pixels of a picture to those of the same picture at another size.
Transform stretching(Extent from, Extent to);

// How much a map enlarges at the centre. It is not a number if the map flips.
double scale_of(const Transform& map, Extent extent);

// The outer corners of the corner pixels, clockwise from the top left.
using Outline = std::array<Point, 4>;
Outline outline_of(const Transform& map, Extent extent);

// How far a map is from upright: about its angle in radians, if it only turns.
double tilt_of(const Transform& map, Extent extent);

// The largest distance between corresponding corners.
double distance_between(const Outline& a, const Outline& b);

// Whether the outline is convex, clockwise and on this side of the horizon.
bool is_proper(const Transform& map, Extent extent);

bool contains(const Outline& outline, Point point);

// The map that only moves and enlarges, and agrees with `map` at the centre.
Transform upright_like(const Transform& map, Extent extent);

}  // namespace vw::locating
