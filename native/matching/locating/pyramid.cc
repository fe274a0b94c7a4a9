#include "matching/locating/pyramid.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "image/grey.h"

namespace vw::locating {
namespace {

Extent extent_of(Rows plane) {
  return {static_cast<double>(plane.dims), static_cast<double>(plane.count)};
}

size_t at_least_one(double length) {
  return static_cast<size_t>(std::max(1.0, std::round(length)));
}

// The two pixels around a coordinate, and the share of the second.
struct Between {
  size_t first;
  size_t second;
  float share;

  Between(double coordinate, size_t size) {
    // In this order, what is not a number becomes 0.
    const double inside = std::min(static_cast<double>(size - 1), std::max(0.0, coordinate));
    const auto whole = static_cast<int>(inside);
    first = static_cast<size_t>(whole);
    second = std::min(first + 1, size - 1);
    share = static_cast<float>(inside - whole);
  }

  template <class T>
  float mix(const T* values) const {
    const auto from = static_cast<float>(values[first]);
    return from + share * (static_cast<float>(values[second]) - from);
  }
};

void sample_freely(Rows plane, const Transform& map, Patch& patch) {
  float* out = patch.values.data();
  for (size_t y = 0; y < patch.height; ++y) {
    for (size_t x = 0; x < patch.width; ++x) {
      const Point at = map({static_cast<float>(x), static_cast<float>(y)});
      const Between across(at.x, plane.dims), down(at.y, plane.count);
      const float upper = across.mix(plane.bytes(down.first));
      *out++ = upper + down.share * (across.mix(plane.bytes(down.second)) - upper);
    }
  }
}

// Rows stay rows, so each is mixed once from the two around it.
void sample_upright(Rows plane, const Transform& map, Patch& patch) {
  const auto& h = map.h;
  std::vector<Between> columns;
  columns.reserve(patch.width);
  for (size_t x = 0; x < patch.width; ++x)
    columns.emplace_back((h[0] * static_cast<double>(x) + h[2]) / h[8], plane.dims);
  const size_t left = std::ranges::min(columns, {}, &Between::first).first;
  std::vector<float> row(std::ranges::max(columns, {}, &Between::second).second + 1 - left);
  for (Between& column : columns) {
    column.first -= left;
    column.second -= left;
  }
  float* out = patch.values.data();
  for (size_t y = 0; y < patch.height; ++y) {
    const Between down((h[4] * static_cast<double>(y) + h[5]) / h[8], plane.count);
    const uint8_t *upper = plane.bytes(down.first) + left, *lower = plane.bytes(down.second) + left;
    for (size_t x = 0; x < row.size(); ++x)
      row[x] = upper[x] + down.share * static_cast<float>(lower[x] - upper[x]);
    for (const Between& column : columns) *out++ = column.mix(row.data());
  }
}

}  // namespace

Grid grid_over(Extent extent, double step) {
  const size_t width = at_least_one(extent.width / step);
  const size_t height = at_least_one(extent.height / step);
  const Extent own{static_cast<double>(width), static_cast<double>(height)};
  return {width, height, stretching(own, extent), step};
}

Pyramid::Pyramid(Matrix plane, double pixel) : pixel_(pixel) {
  const Extent size = extent_of(plane.rows());
  extent_ = {pixel * size.width, pixel * size.height};
  levels_.push_back(std::move(plane));
  for (double factor = std::numbers::sqrt2; std::max(size.width, size.height) > 4 * factor;
       factor *= std::numbers::sqrt2) {
    const Rows source = levels_[std::max<size_t>(levels_.size(), 2) - 2].rows();
    levels_.push_back(
        resize(source, at_least_one(size.width / factor), at_least_one(size.height / factor)));
  }
}

Rows Pyramid::level(double footprint) const {
  const double steps = std::max(0.0, 2 * std::log2(footprint / pixel_));
  return levels_[static_cast<size_t>(std::min(steps, static_cast<double>(levels_.size() - 1)))]
      .rows();
}

Transform Pyramid::to_picture(Rows level) const {
  return stretching(extent_of(level), extent_);
}

Patch Pyramid::sample(const Grid& grid) const {
  checkpoint();
  // Interpolation blurs too.
  const Rows plane = level(0.95 * grid.footprint);
  const Transform map = stretching(extent_, extent_of(plane)).after(grid.to_picture);
  const bool upright = map.h[1] == 0 && map.h[3] == 0 && map.h[6] == 0 && map.h[7] == 0;
  Patch patch(grid.width, grid.height);
  (upright ? sample_upright : sample_freely)(plane, map, patch);
  return patch;
}

Pyramids::Pyramids(Planes source)
    : extent(extent_of(source.luma.rows())),
      planes{Pyramid(std::move(source.luma), 1), Pyramid(std::move(source.chroma[0]), 2),
             Pyramid(std::move(source.chroma[1]), 2)} {}

}  // namespace vw::locating
