#include "matching/locating/template.h"

#include <algorithm>
#include <cmath>

#include "matching/locating/keypoints.h"

namespace vw::locating {
namespace {

constexpr float kOpaque = 245;
// A standard deviation, in grey levels.
constexpr double kLeastContrast = 1.5;

struct Contrast {
  size_t plane;
  double deviation;
  double samples;
};

// Of the plane that has most, away from the edges.
Contrast inner_contrast(const Template& wanted) {
  const Grid grid = grid_over(wanted.extent(), 1);
  const auto shortest = static_cast<double>(std::min(grid.width, grid.height));
  const Patch mask = wanted.mask(grid, std::max(1.5, std::min(wanted.coarse_step(), shortest / 8)));
  Contrast best{};
  for (size_t plane = 0; plane < wanted.picture.planes.size(); ++plane) {
    const Patch values = wanted.picture.planes[plane].sample(grid);
    const Moments moments(values, values, mask);
    const double deviation = std::sqrt(moments.variance_a);
    // Chroma is stored coarsely, and is what compression harms most.
    if (plane == 0 || deviation > (best.plane == 0 ? 4 : 1) * best.deviation)
      best = {plane, deviation, moments.weight};
  }
  return best;
}

bool has_shape(const Pyramid& opacity, const Grid& grid) {
  const auto [least, most] = std::ranges::minmax(opacity.sample(grid).values);
  return most - least > 32;
}

// By the number of small blocks that hold detail. A label of a few words has a few hundred.
double richness_of(const Template& wanted) {
  constexpr double kSamples = 20'000, kPlain = 350, kRich = 600;
  constexpr size_t kSide = 4;
  const Extent size = wanted.extent();
  const Grid grid = grid_over(size, std::max(1.0, std::sqrt(size.area() / kSamples)));
  const Patch values = wanted.pattern().sample(grid), mask = wanted.mask(grid, 2 * grid.footprint);
  std::vector<float> ranges{0};
  for (size_t y = 0; y < grid.height; y += kSide) {
    for (size_t x = 0; x < grid.width; x += kSide)
      ranges.push_back(Block(values, mask, x, y, kSide).range());
  }
  const float least = std::min(16.0f, 0.15f * std::ranges::max(ranges));
  const auto count = std::ranges::count_if(ranges, [&](float range) { return range > least; });
  return std::clamp((static_cast<double>(count) - kPlain) / (kRich - kPlain), 0.0, 1.0);
}

}  // namespace

Template::Template(Rows rgb, Matrix alpha) : picture(Planes(rgb)) {
  if (alpha.count() > 0) opacity.emplace(std::move(alpha), 1);
  const Contrast inner = inner_contrast(*this);
  if (opacity && has_shape(*opacity, grid_over(extent(), 1))) {
    is_silhouette = inner.samples < std::max(48.0, 0.1 * extent().area()) ||
                    inner.deviation < 2 * kLeastContrast;
  }
  if (is_silhouette) return;
  is_flat = inner.deviation < kLeastContrast;
  if (is_flat) return;
  plane = inner.plane;
  richness = richness_of(*this);
  features = template_features(*this);
}

Patch Template::mask(const Grid& grid, double margin) const {
  const Extent size = extent();
  if (is_silhouette) margin = 0;
  const double corner = 2 * margin + std::min(12.0, 0.15 * std::min(size.width, size.height));
  const bool cut_out = opacity && !is_silhouette;
  // A wider footprint is opaque only further from what is not.
  Grid wider = grid;
  wider.footprint += 1.5 * margin;
  Patch mask = cut_out ? opacity->sample(wider) : Patch(grid.width, grid.height);
  const auto& h = grid.to_picture.h;
  const auto inset = [](double at, double length) { return std::min(at + 0.5, length - 0.5 - at); };
  for (size_t y = 0, i = 0; y < grid.height; ++y) {
    const double down = inset(h[4] * static_cast<double>(y) + h[5], size.height);
    for (size_t x = 0; x < grid.width; ++x, ++i) {
      const double across = inset(h[0] * static_cast<double>(x) + h[2], size.width);
      const bool inside = std::min(across, down) >= margin && across + down >= corner;
      mask[i] = inside && (!cut_out || mask[i] >= kOpaque) ? 1 : 0;
    }
  }
  return mask;
}

double Template::coarse_step() const {
  constexpr double kSamples = 400, kMostSamples = 1600, kLeastRows = 8;
  const Extent size = extent();
  const double step =
      std::min(std::sqrt(size.area() / kSamples), std::min(size.width, size.height) / kLeastRows);
  return std::max(step, std::sqrt(size.area() / kMostSamples));
}

}  // namespace vw::locating
