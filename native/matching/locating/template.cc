#include "matching/locating/template.h"

#include <algorithm>
#include <cmath>

#include "matching/locating/keypoints.h"

namespace vw::locating {
namespace {

constexpr float kOpaque = 240;
// A standard deviation, in grey levels.
constexpr double kLeastContrast = 1.5;

struct Contrast {
  size_t plane;
  double deviation;
  double samples;
};

Contrast best_contrast(const Template& wanted, double step) {
  const Grid grid = grid_over(wanted.extent(), step);
  const Patch mask = wanted.mask(grid, 0);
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

}  // namespace

Template::Template(Rows rgb, Matrix alpha) : picture(Planes(rgb)) {
  if (alpha.count() > 0) opacity.emplace(std::move(alpha), 1);
  const Contrast fine = best_contrast(*this, 1);
  plane = fine.plane;
  if (opacity && has_shape(*opacity, grid_over(extent(), 1))) {
    const Contrast coarse = best_contrast(*this, coarse_step());
    is_silhouette = coarse.samples < 32 || coarse.deviation < 4 * kLeastContrast;
    // A faint pattern on a large opaque part is still a better guide than the edge around it.
    if (coarse.samples >= 100 && fine.deviation > 4 * kLeastContrast) is_silhouette = false;
  }
  if (is_silhouette) plane = 0;
  is_flat = !is_silhouette && fine.deviation < kLeastContrast;
  if (!is_flat && !is_silhouette) features = template_features(*this);
}

Patch Template::mask(const Grid& grid, double margin) const {
  const Extent size = extent();
  const double corner = 2 * margin + std::min(12.0, 0.15 * std::min(size.width, size.height));
  const bool cut_out = opacity && !is_silhouette;
  Patch mask = cut_out ? opacity->sample(grid) : Patch(grid.width, grid.height);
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
  const double step = std::min(std::sqrt(size.area() / kSamples),
                               std::min(size.width, size.height) / kLeastRows);
  return std::max(step, std::sqrt(size.area() / kMostSamples));
}

}  // namespace vw::locating
