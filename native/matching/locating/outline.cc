#include "matching/locating/outline.h"

#include <algorithm>
#include <cmath>

namespace vw::locating {
namespace {

Outline corners_of(Extent extent) {
  const auto right = static_cast<float>(extent.width - 0.5);
  const auto bottom = static_cast<float>(extent.height - 0.5);
  return {{{-0.5f, -0.5f}, {right, -0.5f}, {right, bottom}, {-0.5f, bottom}}};
}

}  // namespace

Transform stretching(Extent from, Extent to) {
  const double x = to.width / from.width, y = to.height / from.height;
  return {{x, 0, (x - 1) / 2, 0, y, (y - 1) / 2, 0, 0, 1}};
}

double scale_of(const Transform& map, Extent extent) {
  const auto [xx, xy, yx, yy] = map.derivative(extent.centre());
  return std::sqrt(double{xx} * yy - double{xy} * yx);
}

Outline outline_of(const Transform& map, Extent extent) {
  Outline outline = corners_of(extent);
  for (Point& corner : outline) corner = map(corner);
  return outline;
}

double tilt_of(const Transform& map, Extent extent) {
  const double radius = scale_of(map, extent) * std::hypot(extent.width, extent.height) / 2;
  return distance_between(outline_of(map, extent), outline_of(upright_like(map, extent), extent)) /
         radius;
}

double distance_between(const Outline& a, const Outline& b) {
  float most = 0;
  for (size_t i = 0; i < a.size(); ++i)
    most = std::max(most, std::hypot(a[i].x - b[i].x, a[i].y - b[i].y));
  return most;
}

bool is_proper(const Transform& map, Extent extent) {
  // No corner of a thing that can be recognised is several times as far away as its centre.
  const double depth = map.depth(extent.centre());
  const auto is_near = [&](Point corner) { return map.depth(corner) > 0.25 * depth; };
  const double scale = scale_of(map, extent);
  return depth > 0 && scale > 1e-4 && scale < 1e4 &&
         std::ranges::all_of(corners_of(extent), is_near);
}

bool contains(const Outline& outline, Point point) {
  for (size_t i = 0; i < outline.size(); ++i) {
    const Point a = outline[i], b = outline[(i + 1) % outline.size()];
    if ((b.x - a.x) * (point.y - a.y) < (b.y - a.y) * (point.x - a.x)) return false;
  }
  return true;
}

Transform upright_like(const Transform& map, Extent extent) {
  const double scale = scale_of(map, extent);
  const Point from = extent.centre(), to = map(from);
  return {{scale, 0, to.x - scale * from.x, 0, scale, to.y - scale * from.y, 0, 0, 1}};
}

}  // namespace vw::locating
