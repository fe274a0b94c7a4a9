#include "matching/locating/likeness.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include "matching/locating/cells.h"

namespace vw::locating {
namespace {

constexpr double kUnlike = std::numeric_limits<double>::infinity();

// What each way of showing the template may change.
struct Allowance {
  double most_pixels;    // A larger place is compared at this size.
  double least_visible;  // The share of it that must lie in the scene.
  double gain;           // The factor on the contrast of the whole.
  float cell_gain;       // And on that of one cell.
  double colour;         // In levels, for a cell of one colour.
};

constexpr Allowance kUpright{250'000, 0.98, 1.4, 1.25f, 10};
constexpr Allowance kPhotographed{20'000, 0.6, 4, 2, 24};

// A place and the template, sampled alike.
class Comparison {
 public:
  Comparison(const Template& wanted, const Pyramids& scene, const Alignment& place)
      : wanted_(wanted),
        scene_(scene),
        map_(place.map),
        upright_(place.showing == Showing::kUpright),
        allowed_(upright_ ? kUpright : kPhotographed),
        scale_(scale_of(map_, wanted.extent())),
        pixel_(
            std::max({1.0, 1 / scale_, std::sqrt(wanted.extent().area() / allowed_.most_pixels)})) {
  }

  // In blocks of a few pixels, since compression blurs colours.
  double in_colour() const {
    const Extent size = wanted_.extent();
    const Grid grid =
        grid_over(size, std::min((upright_ ? 2 : 4) * pixel_, std::min(size.width, size.height) / 8));
    Patch mask = wanted_.mask(grid, std::min(grid.footprint, 2 * pixel_));
    if (keep_visible(mask, grid.through(map_, scale_), scene_.extent) < allowed_.least_visible)
      return kUnlike;
    const Pair luma = sample(0, grid);
    const Moments light(luma.wanted, luma.seen, mask);
    const double gain = std::abs(std::log(light.gain())) / std::log(allowed_.gain);
    double worst = upright_ ? worst_block(luma, mask, 0.45) : 0;
    const double wl = worst;
    for (const size_t plane : {1, 2}) {
      Pair chroma = sample(plane, grid);
      if (!upright_) balance(chroma, luma.seen, mask, light.gain());
      worst = std::max(worst, worst_block(chroma, mask, 0.3));
    }
    if (getenv("DBG")) fprintf(stderr, "C %d gain %.2f luma %.2f all %.2f at %.0f %.0f s %.2f\n", upright_, gain, wl, worst, map_(size.centre()).x, map_(size.centre()).y, scale_);
    return std::max(worst, gain);
  }

  double in_detail() const {
    const Grid grid = cell_grid();
    Patch mask = wanted_.mask(grid, 1.2 * pixel_);
    if (wanted_.opacity && !wanted_.is_silhouette) erode(mask, grid);
    if (!upright_) keep_visible(mask, grid.through(map_, scale_), scene_.extent);
    Pair pair = sample(wanted_.plane, grid);
    soften(pair.wanted);
    soften(pair.seen);
    match_sharpness(pair, mask);
    const Moments moments(pair.wanted, pair.seen, mask);
    for (float& value : pair.seen.values) value *= static_cast<float>(1 / moments.gain());
    return worst_cell(compare_cells(pair.wanted, pair.seen, mask, allowed_.cell_gain));
  }

 private:
  struct Pair {
    Patch wanted;
    Patch seen;
  };

  // Two samples to a pixel, so that cells shift by half pixels.
  Grid cell_grid() const {
    const Extent size = wanted_.extent();
    const double step = pixel_ / 2;
    const auto count = [&](double length) {
      const auto samples = static_cast<size_t>(std::ceil(length / step));
      return std::max(kCellSide, round_up(samples, kCellSide / 2)) + 2 * kCellBorder;
    };
    const size_t width = count(size.width), height = count(size.height);
    const double left = size.centre().x - step * static_cast<double>(width - 1) / 2;
    const double top = size.centre().y - step * static_cast<double>(height - 1) / 2;
    return {width, height, {{step, 0, left, 0, step, top, 0, 0, 1}}, pixel_};
  }

  // Blurring carries the background a little way into the opaque part.
  void erode(Patch& mask, const Grid& grid) const {
    Patch opacity = wanted_.opacity->sample(grid);
    soften(opacity);
    soften(opacity);
    for (size_t i = 0; i < mask.size(); ++i) mask[i] = opacity[i] > 245 ? mask[i] : 0;
  }

  // What shows through the template is given the mean colour that the scene has there.
  Pair sample(size_t plane, const Grid& grid) const {
    Pair pair{wanted_.picture.planes[plane].sample(grid),
              scene_.planes[plane].sample(grid.through(map_, scale_))};
    if (!wanted_.opacity) return pair;
    Patch clear = wanted_.opacity->sample(grid);
    double difference = 0, weight = 1e-6;
    for (size_t i = 0; i < clear.size(); ++i) {
      clear[i] = 1 - clear[i] / 255;
      const double own = clear[i] * clear[i] * clear[i];
      difference += own * (pair.seen[i] - pair.wanted[i]);
      weight += own * clear[i];
    }
    const auto change = static_cast<float>(std::clamp(difference / weight, -255.0, 255.0));
    for (size_t i = 0; i < clear.size(); ++i) pair.wanted[i] += clear[i] * change;
    return pair;
  }

  // Blurs the sharper of the two by the amount that makes them most alike.
  static void match_sharpness(Pair& pair, const Patch& mask) {
    const auto try_blurring = [&](Patch& sharp, const Patch& other) {
      for (int round = 0; round < 4; ++round) {
        Patch change = sharp;
        soften(change);
        const auto gain = static_cast<float>(Moments(other, sharp, mask).gain());
        Patch gap = other;
        for (size_t i = 0; i < change.size(); ++i) {
          change[i] -= sharp[i];
          gap[i] = gain * gap[i] - sharp[i];
        }
        const Moments fit(change, gap, mask);
        const auto share =
            static_cast<float>(std::clamp(fit.covariance / (fit.variance_a + 1e-6), 0.0, 1.0));
        for (size_t i = 0; i < change.size(); ++i) sharp[i] += share * change[i];
        if (share < 1) return round > 0 || share > 0.3f;
      }
      return true;
    };
    if (!try_blurring(pair.wanted, pair.seen)) try_blurring(pair.seen, pair.wanted);
  }

  // Gives the template the saturation and the white balance of the photograph, within reason.
  static void balance(Pair& chroma, const Patch& luma, const Patch& mask, double gain) {
    for (Patch* patch : {&chroma.wanted, &chroma.seen}) {
      for (float& value : patch->values) value -= 128;
    }
    double cc = 1, cl = 0, ll = 1, cs = gain, ls = 0;
    for (size_t i = 0; i < mask.size(); ++i) {
      const double c = mask[i] * chroma.wanted[i], l = mask[i] * luma[i];
      cc += c * c;
      cl += c * l;
      ll += l * l;
      cs += c * chroma.seen[i];
      ls += l * chroma.seen[i];
    }
    const double saturation =
        std::clamp((cs * ll - ls * cl) / (cc * ll - cl * cl), 0.5 * std::min(gain, 1.0), 1.6);
    const double tint = std::clamp((ls - saturation * cl) / ll, -0.2, 0.2);
    for (size_t i = 0; i < mask.size(); ++i)
      chroma.wanted[i] = static_cast<float>(saturation * chroma.wanted[i] + tint * luma[i]);
  }

  // Where values vary, a small shift changes their mean, so `slack` of their range is forgiven.
  double worst_block(const Pair& pair, const Patch& mask, double slack) const {
    constexpr size_t kSide = 4;
    std::vector<double> errors;
    for (size_t top = 0; top < mask.height; top += kSide / 2) {
      for (size_t left = 0; left < mask.width; left += kSide / 2) {
        float count = 0, difference = 0, low = 255, high = -255;
        for (size_t y = top; y < std::min(top + kSide, mask.height); ++y) {
          for (size_t x = left; x < std::min(left + kSide, mask.width); ++x) {
            const size_t i = y * mask.width + x;
            count += mask[i];
            difference += mask[i] * (pair.seen[i] - pair.wanted[i]);
            low = std::min(low, pair.wanted[i]);
            high = std::max(high, pair.wanted[i]);
          }
        }
        if (count >= kSide * kSide / 2)
          errors.push_back(std::abs(difference) / count / (allowed_.colour + slack * (high - low)));
      }
    }
    const Moments whole(pair.wanted, pair.seen, mask);
    const double overall = std::abs(whole.mean_a - whole.mean_b) /
                           (0.6 * allowed_.colour + 0.15 * std::sqrt(whole.variance_a));
    return std::max(overall, quantile(errors, upright_ ? 1 : 0.9));
  }

  double worst_cell(const std::vector<CellDifference>& cells) const {
    if (cells.empty()) return kUnlike;
    const float most = std::ranges::max(cells, {}, &CellDifference::contrast).contrast;
    std::vector<double> errors, detailed;
    for (const auto& [peak, contrast] : cells) {
      errors.push_back(peak / (std::max(contrast, 0.5f * most) + 12));
      if (contrast >= 0.4f * most) detailed.push_back(errors.back());
    }
    const double typical = quantile(detailed, 0.4);
    if (getenv("DBG")) fprintf(stderr, "D %d typ %.3f max %.3f q90 %.3f n %zu at %.0f %.0f s %.2f\n", upright_, typical, quantile(errors, 1), quantile(errors, 0.9), cells.size(), map_(wanted_.extent().centre()).x, map_(wanted_.extent().centre()).y, scale_);
    if (upright_) return quantile(errors, 1) / std::min(0.1 + 1.5 * typical, 0.27);
    const double forgiven = std::clamp(3 * (typical - 0.06), 0.0, 0.2);
    return quantile(errors, 1 - forgiven) / std::min(0.15 + 1.5 * typical, 0.35);
  }

  static double quantile(std::vector<double>& values, double share) {
    if (values.empty()) return 0;
    const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, at);
    return *at;
  }

  const Template& wanted_;
  const Pyramids& scene_;
  Transform map_;
  bool upright_;
  Allowance allowed_;
  double scale_;
  double pixel_;  // The coarser of the two pictures' pixels, in the template's.
};

}  // namespace

double mismatch(const Template& wanted, const Pyramids& scene, const Alignment& place,
                double enough) {
  const Comparison comparison(wanted, scene, place);
  const double colour = comparison.in_colour();
  return colour > enough ? colour : std::max(colour, comparison.in_detail());
}

}  // namespace vw::locating
