#include "matching/locating/alignment.h"

#include <algorithm>
#include <cmath>

#include "algebra/cholesky.h"

namespace vw::locating {
namespace {

constexpr double kMostSamples = 16'000;
constexpr double kLeastFreePixels = 600;
constexpr int kMostRounds = 8;
constexpr double kSettled = 0.03;  // In samples.

// Gauss-Newton steps on the difference of the two patches at equal contrast, with the mean of their
// gradients (Benhimane and Malis 2004). The unknowns are the first N entries of the change
// (tx, ty, xx, yy, xy, yx, px, py), about the grid's centre and in units of its radius.
template <size_t N>
std::optional<Transform> step_towards(const Patch& wanted, const Patch& seen, const Patch& mask,
                                      const Moments& moments) {
  const auto gain = static_cast<float>(std::copysign(1 / moments.gain(), moments.covariance));
  const auto offset = static_cast<float>(moments.mean_a - gain * moments.mean_b);
  const size_t width = wanted.width;
  const Point centre = Extent{double(width), double(wanted.height)}.centre();
  const float radius = std::max(centre.x, centre.y);
  double normal[N * N] = {};
  std::array<double, 8> change = {};
  for (size_t row = 1; row + 1 < wanted.height; ++row) {
    const float y = (static_cast<float>(row) - centre.y) / radius;
    float products[N][N] = {}, pulls[N] = {};
    for (size_t column = 1, i = row * width + 1; column + 1 < width; ++column, ++i) {
      if (mask[i] == 0) continue;
      const auto slope = [&](size_t step) {
        return (wanted[i + step] - wanted[i - step] + gain * (seen[i + step] - seen[i - step])) / 4;
      };
      const float x = (static_cast<float>(column) - centre.x) / radius;
      const float gx = slope(1), gy = slope(width), outward = gx * x + gy * y;
      const float terms[] = {gx, gy, gx * x, gy * y, gx * y, gy * x, -outward * x, -outward * y};
      const float error = wanted[i] - gain * seen[i] - offset;
      for (size_t j = 0; j < N; ++j) {
        for (size_t k = 0; k < N; ++k) products[j][k] += terms[j] * terms[k];
        pulls[j] += terms[j] * error;
      }
    }
    for (size_t j = 0; j < N; ++j) {
      for (size_t k = 0; k < N; ++k) normal[j * N + k] += products[j][k];
      change[j] += pulls[j];
    }
  }
  // What the pattern leaves open, such as the length of a stripe, stays as it is.
  const double damping = 1e-4 * (normal[0] + normal[N + 1]);
  for (size_t j = 0; j < N; ++j) normal[j * N + j] += damping;
  if (!cholesky_factor(normal, N, 1e-9)) return std::nullopt;
  cholesky_solve(normal, N, change.data());
  const double largest = std::abs(std::ranges::max(change, {}, [](double v) { return v * v; }));
  if (!(largest > kSettled)) return std::nullopt;
  // Gradients say nothing of what is more than a sample or so away.
  for (double& value : change) value *= std::min(1.0, 1.5 / largest) / radius;
  const auto [tx, ty, xx, yy, xy, yx, px, py] = change;
  const Transform to_grid{{radius, 0, centre.x, 0, radius, centre.y, 0, 0, 1}};
  return to_grid.after({{1 + xx, xy, tx, yx, 1 + yy, ty, px, py, 1}}).after(to_grid.inverse());
}

// Text that is drawn anew is a little wider or narrower, and a small thing is rounded to pixels.
bool keeps_shape(const Transform& map, Extent size) {
  const double across = map.h[0] / map.h[8], down = map.h[4] / map.h[8];
  const double shortest = std::min(across * size.width, down * size.height);
  return shortest > kLeastSide - 1 && std::abs(std::log(across / down)) < 0.08 + 1 / shortest;
}

// A copy at the same scale nearly always lies on whole pixels.
void snap(Transform& map, Extent size) {
  const Point from = size.centre(), to = map(from);
  // Adding 0 turns a negative zero into a plain one.
  const Transform whole{
      {1, 0, std::round(to.x - from.x) + 0.0, 0, 1, std::round(to.y - from.y) + 0.0, 0, 0, 1}};
  if (distance_between(outline_of(map, size), outline_of(whole, size)) < 0.25) map = whole;
}

// Aligns on one grid, and returns the correlation.
double settle(const Template& wanted, const Pyramids& scene, const Grid& grid, Alignment& found) {
  const Extent size = wanted.extent();
  const bool upright = found.motion == Motion::kUpright;
  const Patch pattern = wanted.pattern().sample(grid),
              whole = wanted.mask(grid, 0.9 * grid.footprint);
  for (int round = 0;; ++round) {
    if (!is_proper(found.map, size)) return 0;
    const Grid in_scene = grid.through(found.map, scale_of(found.map, size));
    const Patch seen = scene.planes[wanted.plane].sample(in_scene);
    Patch mask = whole;
    if (!upright || wanted.richness > 0) keep_visible(mask, in_scene, scene.extent);
    const Moments moments(pattern, seen, mask);
    const auto step = round == kMostRounds ? std::nullopt
                      : upright            ? step_towards<4>(pattern, seen, mask, moments)
                                           : step_towards<8>(pattern, seen, mask, moments);
    if (!step)
      return wanted.is_silhouette ? std::abs(moments.correlation()) : moments.correlation();
    found.map = in_scene.to_picture.after(*step).after(grid.to_picture.inverse());
  }
}

}  // namespace

double keep_visible(Patch& mask, const Grid& in_scene, Extent scene) {
  double before = 0, after = 0;
  for (size_t y = 0, i = 0; y < mask.height; ++y) {
    for (size_t x = 0; x < mask.width; ++x, ++i) {
      const Point at = in_scene.to_picture({static_cast<float>(x), static_cast<float>(y)});
      before += mask[i];
      if (!(at.x >= -0.5f && at.y >= -0.5f && at.x <= scene.width - 0.5 &&
            at.y <= scene.height - 0.5))
        mask[i] = 0;
      after += mask[i];
    }
  }
  return after / std::max(before, 1.0);
}

std::optional<Alignment> align(const Template& wanted, const Pyramids& scene, Transform map,
                               Motion motion) {
  const Extent size = wanted.extent();
  if (!is_proper(map, size)) return std::nullopt;
  const bool upright = motion == Motion::kUpright;
  const double finest =
      std::max({1.0, 1 / scale_of(map, size), std::sqrt(size.area() / kMostSamples)});
  Alignment found{map, motion, 0};
  // Keypoints start nearer than correlation does, and uneven light misleads on a coarse grid.
  for (double step = upright ? wanted.coarse_step() : std::min(wanted.coarse_step(), 2 * finest);;
       step /= 2) {
    const bool last = step < 1.3 * finest;
    found.correlation = settle(wanted, scene, grid_over(size, last ? finest : step), found);
    if (!(found.correlation > (upright ? 0.7 : 0.4))) return std::nullopt;
    if (last) break;
  }
  // So many unknowns can fit anything to a few pixels.
  if (!upright && size.area() * std::pow(scale_of(found.map, size), 2) < kLeastFreePixels)
    return std::nullopt;
  if (upright && !keeps_shape(found.map, size)) return std::nullopt;
  if (upright) snap(found.map, size);
  return found;
}

}  // namespace vw::locating
