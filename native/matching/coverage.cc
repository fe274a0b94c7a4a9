#include "matching/coverage.h"

#include <algorithm>
#include <cmath>

namespace vw {
namespace {

constexpr float kFeaturesPerCell = 8;
constexpr float kFewestCells = 16;
constexpr float kMostCells = 144;
// A cell is explained in full when this share of the matches that it could have are inliers.
constexpr float kDueShare = 0.05f;
// Features that face an empty cell count against a match too, but less: blur also causes that.
constexpr float kUnopposedWeight = 0.3f;

// Keeps the part of a convex polygon where `inside` is not negative (Sutherland and Hodgman).
template <class Inside>
std::vector<Point> clip(const std::vector<Point>& polygon, const Inside& inside) {
  std::vector<Point> kept;
  for (size_t i = 0; i < polygon.size(); ++i) {
    const Point p = polygon[i];
    const Point q = polygon[(i + 1) % polygon.size()];
    const double here = inside(p);
    const double there = inside(q);
    if (here >= 0) kept.push_back(p);
    if ((here > 0 && there < 0) || (here < 0 && there > 0)) {
      const auto t = static_cast<float>(here / (here - there));
      kept.push_back({p.x + t * (q.x - p.x), p.y + t * (q.y - p.y)});
    }
  }
  return kept;
}

// Where a keypoint of one image lands in the other, if it could have been detected there.
std::optional<Point> land(const Keypoint& keypoint, const Transform& map, const View& other) {
  // The finest features are about two working pixels in size.
  constexpr float kSmallestSize = 1.8f;
  const Point from{keypoint.x, keypoint.y};
  const Point to = map(from);
  if (map.depth(from) <= 0 ||
      !(to.x >= 0 && to.x <= other.width && to.y >= 0 && to.y <= other.height))
    return std::nullopt;
  const auto [xx, xy, yx, yy] = map.derivative(from);
  if (!(keypoint.size * std::sqrt(xx * yy - xy * yx) >= kSmallestSize * other.pixel))
    return std::nullopt;
  return to;
}

}  // namespace

std::vector<Point> overlap(const View& a, const View& b, const Transform& map) {
  // Clipped in b, by the edges of a as the inverse map sees them, so no corner goes to infinity.
  std::vector<Point> polygon = {{-0.5f, -0.5f},
                                {b.width - 0.5f, -0.5f},
                                {b.width - 0.5f, b.height - 0.5f},
                                {-0.5f, b.height - 0.5f}};
  const Transform back = map.inverse();
  for (const size_t axis : {0, 1}) {
    const auto position = [&](Point p) {
      return back.h[3 * axis] * p.x + back.h[3 * axis + 1] * p.y + back.h[3 * axis + 2] +
             0.5 * back.depth(p);
    };
    const float side = axis == 0 ? a.width : a.height;
    polygon = clip(polygon, position);
    polygon = clip(polygon, [&](Point p) { return side * back.depth(p) - position(p); });
  }
  return polygon;
}

float coverage(const View& a, const View& b, const Consensus& consensus) {
  std::vector<Point> from_a;
  std::vector<Point> from_b;
  const Transform back = consensus.transform.inverse();
  for (const Keypoint& keypoint : a.keypoints) {
    if (const auto to = land(keypoint, consensus.transform, b)) from_a.push_back(*to);
  }
  for (const Keypoint& keypoint : b.keypoints) {
    if (land(keypoint, back, a)) from_b.push_back({keypoint.x, keypoint.y});
  }
  if (from_a.empty() || from_b.empty()) return 0;

  const auto [left, right] = std::ranges::minmax(from_b, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(from_b, {}, &Point::y);
  const float width = right.x - left.x + 1;
  const float height = bottom.y - top.y + 1;
  const auto features = static_cast<float>(std::min(from_a.size(), from_b.size()));
  const float wanted = std::clamp(features / kFeaturesPerCell, kFewestCells, kMostCells);
  const float columns = std::clamp(std::round(std::sqrt(wanted * width / height)), 1.0f, wanted);
  const float rows = std::round(wanted / columns);

  struct Cell {
    float a = 0, b = 0, inliers = 0;
  };
  std::vector<Cell> cells(static_cast<size_t>(rows * columns));
  const auto cell_of = [&](Point p) -> Cell& {
    const float column = std::clamp((p.x - left.x) / width * columns, 0.0f, columns - 1);
    const float row = std::clamp((p.y - top.y) / height * rows, 0.0f, rows - 1);
    return cells[static_cast<size_t>(row) * static_cast<size_t>(columns) +
                 static_cast<size_t>(column)];
  };
  for (const Point p : from_a) ++cell_of(p).a;
  for (const Point p : from_b) ++cell_of(p).b;
  for (const Match& match : consensus.inliers)
    ++cell_of({b.keypoints[match.b].x, b.keypoints[match.b].y}).inliers;

  float shared = 0;
  float explained = 0;
  // Cells count for less toward the edges, which is where frames, banners and captions lie.
  const auto centrality = [](size_t index, float count) {
    const float position = (static_cast<float>(index) + 0.5f) / count;
    return position * (1 - position);
  };
  const auto row_length = static_cast<size_t>(columns);
  for (size_t i = 0; i < cells.size(); ++i) {
    const auto [possible, most] = std::minmax(cells[i].a, cells[i].b);
    const float weight = std::min(1.0f, (possible + kUnopposedWeight * most) / 2) *
                         centrality(i % row_length, columns) * centrality(i / row_length, rows);
    shared += weight;
    if (possible > 0)
      explained += weight * std::min(1.0f, cells[i].inliers / (kDueShare * possible));
  }
  return shared > 0 ? explained / shared : 0;
}

}  // namespace vw
