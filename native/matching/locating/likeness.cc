#include "matching/locating/likeness.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "matching/locating/cells.h"
#include "matching/locating/pair.h"

namespace vw::locating {
namespace {

constexpr double kUnlike = std::numeric_limits<double>::infinity();

// What may differ between the template and an instance.
struct Allowance {
  double most_pixels;  // A larger place is compared at this size.
  double gain;         // The factor on the contrast of the whole.
  float cell_gain;     // And on that of one cell.
  double colour;       // In levels, for a block of one colour.
  double hidden;       // The share of a rich template that glare or a hand may spoil.
};

constexpr Allowance kCopied{250'000, 1.4, 1.25f, 10, 0};
constexpr Allowance kPhotographed{20'000, 4, 2, 24, 0.2};

// A plain thing in another colour is another thing, unless it is clearly not on a screen.
constexpr double kLeastTilt = 0.08;

// How much of a template's richness a place of so many pixels can show.
double share_of_detail(double pixels) {
  return std::clamp((pixels - 2500) / 5000, 0.0, 1.0);
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

// The difference of the means in each block. Where values vary a small shift changes their mean, so
// it is measured against `flat` levels and `slack` of their range.
std::vector<double> block_errors(const Pair& pair, const Patch& mask, double flat, double slack) {
  constexpr size_t kSide = 4;
  std::vector<double> errors;
  for (size_t y = 0; y < mask.height; y += kSide / 2) {
    for (size_t x = 0; x < mask.width; x += kSide / 2) {
      const Block wanted(pair.wanted, mask, x, y, kSide), seen(pair.seen, mask, x, y, kSide);
      if (wanted.count < kSide * kSide / 2) continue;
      errors.push_back(std::abs(wanted.sum - seen.sum) / wanted.count /
                       (flat + slack * wanted.range()));
    }
  }
  return errors;
}

class Comparison {
 public:
  Comparison(const Template& wanted, const Pyramids& scene, const Alignment& place, Witness witness)
      : wanted_(wanted),
        scene_(scene),
        map_(place.map),
        upright_(place.motion == Motion::kUpright),
        size_(wanted.extent()),
        scale_(scale_of(map_, size_)),
        richness_(wanted.richness * share_of_detail(size_.area() * scale_ * scale_)),
        photographed_(witness == Witness::kKeypoints &&
                      (richness_ > 0 || (!upright_ && tilt_of(map_, size_) > kLeastTilt)) &&
                      is_in_other_light()),
        allowed_(photographed_ ? kPhotographed : kCopied) {}

  // In blocks of several pixels, since compression blurs colours.
  double in_colour() const {
    const double pixel = pixel_for(allowed_);
    const Grid grid = colour_grid(pixel);
    Patch mask = wanted_.mask(grid, std::min(grid.footprint, 2 * pixel));
    // The part of a label that is out of sight may be the part that differs.
    if (hide_outside(mask, grid) < (richness_ > 0 ? 0.6 : 0.98)) return kUnlike;
    const Pair luma = sample(0, grid);
    const double gain = Moments(luma.wanted, luma.seen, mask).gain();
    double worst = photographed_ ? 0 : worst_block(luma, mask, 0.45);
    if (wanted_.plane == 0)
      worst = std::max(worst, std::abs(std::log(gain)) / std::log(allowed_.gain));
    for (const size_t plane : {1, 2}) {
      Pair chroma = sample(plane, grid);
      if (photographed_) match_balance(chroma, luma.seen, mask, gain, 0.1 + 0.1 * richness_);
      worst = std::max(worst, worst_block(chroma, mask, 0.3));
    }
    return worst;
  }

  double in_detail() const {
    const Grid grid = cell_grid(pixel_for(allowed_));
    Patch mask = wanted_.mask(grid, 1.5 * grid.footprint);
    if (!upright_ || wanted_.richness > 0) hide_outside(mask, grid);
    Pair pair = sample(wanted_.plane, grid);
    soften(pair.wanted);
    soften(pair.seen);
    match_sharpness(pair, mask);
    match_contrast(pair, mask);
    return worst_cell(compare_cells(pair.wanted, pair.seen, mask, allowed_.cell_gain));
  }

 private:
  // The coarser of the two pictures' pixels, in the template's.
  double pixel_for(const Allowance& allowed) const {
    return std::max({1.0, 1 / scale_, std::sqrt(size_.area() / allowed.most_pixels)});
  }

  Grid colour_grid(double pixel) const {
    return grid_over(size_, std::min(2 * pixel, std::min(size_.width, size_.height) / 8));
  }

  // Two samples to a pixel, so that cells shift by half pixels.
  Grid cell_grid(double pixel) const {
    const double step = pixel / 2;
    const auto count = [&](double length) {
      const auto samples = static_cast<size_t>(std::ceil(length / step));
      return std::max(kCellSide, round_up(samples, kCellSide / 2)) + 2 * kCellBorder;
    };
    const size_t width = count(size_.width), height = count(size_.height);
    const double left = size_.centre().x - step * static_cast<double>(width - 1) / 2;
    const double top = size_.centre().y - step * static_cast<double>(height - 1) / 2;
    return {width, height, {{step, 0, left, 0, step, top, 0, 0, 1}}, pixel};
  }

  Pair sample(size_t plane, const Grid& grid) const {
    Pair pair{wanted_.picture.planes[plane].sample(grid),
              scene_.planes[plane].sample(grid.through(map_, scale_))};
    if (wanted_.opacity) match_background(pair, wanted_.opacity->sample(grid));
    return pair;
  }

  double hide_outside(Patch& mask, const Grid& grid) const {
    return keep_visible(mask, grid.through(map_, scale_), scene_.extent);
  }

  // A copy keeps most of its levels, however it is turned or altered. No camera does.
  bool is_in_other_light() const {
    const Grid grid = colour_grid(pixel_for(kPhotographed));
    Patch mask = wanted_.mask(grid, grid.footprint);
    hide_outside(mask, grid);
    return quantile(block_errors(sample(0, grid), mask, 2, 0.05), 0.5) > 1;
  }

  double kept_share() const { return 1 - allowed_.hidden * richness_; }

  double worst_block(const Pair& pair, const Patch& mask, double slack) const {
    const Moments whole(pair.wanted, pair.seen, mask);
    const double overall = std::abs(whole.mean_a - whole.mean_b) /
                           (0.6 * allowed_.colour + 0.15 * std::sqrt(whole.variance_a));
    return std::max(overall,
                    quantile(block_errors(pair, mask, allowed_.colour, slack), kept_share()));
  }

  // A cell's error is a share of its contrast. The typical cell shows how much of that is noise, so
  // a clean copy is held to more than one that was drawn anew.
  double worst_cell(const std::vector<CellDifference>& cells) const {
    constexpr float kNoise = 12;
    constexpr double kCleanLimit = 0.2, kNoisyLimit = 0.35;
    if (cells.empty()) return kUnlike;
    const float most = std::ranges::max(cells, {}, &CellDifference::contrast).contrast;
    std::vector<double> errors, detailed;
    for (const auto& [peak, contrast] : cells) {
      errors.push_back(peak / (std::max(contrast, 0.5f * most) + kNoise));
      if (contrast >= 0.4f * most) detailed.push_back(errors.back());
    }
    const double limit = std::min(kCleanLimit + 1.3 * quantile(detailed, 0.4), kNoisyLimit);
    return quantile(errors, kept_share()) / limit;
  }

  const Template& wanted_;
  const Pyramids& scene_;
  Transform map_;
  bool upright_;
  Extent size_;
  double scale_;
  double richness_;
  bool photographed_;
  Allowance allowed_;
};

}  // namespace

double mismatch(const Template& wanted, const Pyramids& scene, const Alignment& place,
                Witness witness, double enough) {
  const Comparison comparison(wanted, scene, place, witness);
  const double colour = comparison.in_colour();
  return colour > enough ? colour : std::max(colour, comparison.in_detail());
}

}  // namespace vw::locating
