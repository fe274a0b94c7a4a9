#include "matching/locating/correlation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "simd/correlation.h"

namespace vw::locating {
namespace {

constexpr float kLeastCorrelation = 0.65f;
constexpr size_t kRowsPerTask = 32;

struct Peak {
  float correlation;
  float scale;
  Point corner;  // Where the template's first pixel lies in the scene.
};

void keep_best(std::vector<Peak>& peaks, size_t count) {
  std::ranges::stable_sort(peaks, std::greater(), &Peak::correlation);
  peaks.resize(std::min(peaks.size(), count));
}

// From one scale to the next, the ends of the coarse template move by less than a sample.
std::vector<double> scales_to_try(const Template& wanted, const Pyramids& scene, ScaleRange range) {
  const Extent size = wanted.extent();
  const double room =
      std::min((scene.extent.width + 1) / size.width, (scene.extent.height + 1) / size.height);
  const double least = std::max(range.least, kLeastSide / std::min(size.width, size.height));
  const double most = std::min(range.most, room);
  if (least > most) return {};
  const double ratio =
      std::clamp(1 + 1.6 * wanted.coarse_step() / std::max(size.width, size.height), 1.02, 1.1);
  // Counted from 1, which is the commonest scale.
  const auto step_of = [&](double scale) { return std::lround(std::log(scale) / std::log(ratio)); };
  std::vector<double> scales;
  for (long step = step_of(least); step <= step_of(most); ++step)
    scales.push_back(std::clamp(std::pow(ratio, step), least, most));
  return scales;
}

// The template as one level of the scene would show it at one scale.
class CoarseTemplate {
 public:
  CoarseTemplate(const Template& wanted, double scale, Rows level, const Transform& to_scene)
      : scale_(scale), either_sign_(wanted.is_silhouette), level_(level), to_scene_(to_scene) {
    const Extent size = wanted.extent();
    const double across = to_scene.h[0] / scale, down = to_scene.h[4] / scale;
    const auto count = [](double samples, size_t most) {
      return std::clamp(static_cast<size_t>(samples), size_t{1}, most);
    };
    width_ = count(size.width / across, level.dims);
    height_ = count(size.height / down, level.count);
    first_ = {size.centre().x - static_cast<float>(across * static_cast<double>(width_ - 1) / 2),
              size.centre().y - static_cast<float>(down * static_cast<double>(height_ - 1) / 2)};
    const Grid grid{
        width_, height_, {{across, 0, first_.x, 0, down, first_.y, 0, 0, 1}}, 0.85 * across};
    // Samples near the edge would take in what lies around the template.
    const Patch values = wanted.pattern().sample(grid), mask = wanted.mask(grid, 1.1 * across);
    const Moments moments(values, values, mask);
    mean_ = static_cast<float>(moments.mean_a);
    energy_ = static_cast<float>(moments.variance_a * moments.weight);
    for (size_t i = 0; i < values.size(); ++i) {
      if (mask[i] > 0) taps_.push_back({i / width_ * level.dims + i % width_, values[i] - mean_});
    }
    std::ranges::stable_sort(taps_, std::greater(),
                             [](const simd::Tap& tap) { return std::abs(tap.value); });
  }

  std::vector<Peak> peaks(size_t most) const {
    if (taps_.size() < 8 || energy_ < 0.1f * static_cast<float>(taps_.size())) return {};
    std::vector<std::vector<Peak>> bands(divide_up(rows(), kRowsPerTask));
    parallel_blocks(rows(), kRowsPerTask, [&](size_t begin, size_t end) {
      keep_best(bands[begin / kRowsPerTask] = peaks_in(begin, end), most);
    });
    std::vector<Peak> all;
    for (const std::vector<Peak>& band : bands) all.insert(all.end(), band.begin(), band.end());
    keep_best(all, most);
    return all;
  }

 private:
  size_t rows() const { return level_.count - height_ + 1; }
  size_t columns() const { return level_.dims - width_ + 1; }

  // An instance has the template's brightness, but a silhouette's background may have any.
  float most_error() const {
    constexpr float kBrightness = 8;
    if (either_sign_) return std::numeric_limits<float>::max();
    return 0.7f * energy_ + kBrightness * kBrightness * static_cast<float>(taps_.size());
  }

  // The scores of some rows, within a border of those of their neighbours or of zeros.
  Patch scores_around(size_t begin, size_t end) const {
    const size_t top = std::max<size_t>(begin, 1) - 1, bottom = std::min(end + 1, rows());
    const size_t pixels = (bottom - top + height_ - 1) * level_.dims;
    std::vector<float> image(pixels + simd::kCorrelationRun);
    std::copy_n(level_.bytes(top), pixels, image.begin());
    Patch scores(round_up(columns(), simd::kCorrelationRun) + 2, end - begin + 2);
    for (size_t y = top; y < bottom; ++y) {
      float* row = &scores[(y + 1 - begin) * scores.width + 1];
      simd::correlate_row(&image[(y - top) * level_.dims], columns(),
                          {taps_, mean_, energy_, most_error()}, row);
      row[columns()] = 0;
    }
    if (either_sign_) {
      for (float& score : scores.values) score = std::abs(score);
    }
    return scores;
  }

  std::vector<Peak> peaks_in(size_t begin, size_t end) const {
    const Patch scores = scores_around(begin, end);
    const auto scale = static_cast<float>(scale_);
    std::vector<Peak> found;
    for (size_t y = begin; y < end; ++y) {
      for (size_t x = 0; x < columns(); ++x) {
        const size_t i = (y + 1 - begin) * scores.width + x + 1;
        if (scores[i] < kLeastCorrelation) continue;
        // Of equal neighbours, the first wins.
        const auto beats = [&](size_t step) {
          return scores[i] > scores[i - step] && scores[i] >= scores[i + step];
        };
        if (!std::ranges::all_of(
                std::array{size_t{1}, scores.width - 1, scores.width, scores.width + 1}, beats))
          continue;
        const Point at = to_scene_({static_cast<float>(x), static_cast<float>(y)});
        found.push_back({scores[i], scale, {at.x - scale * first_.x, at.y - scale * first_.y}});
      }
    }
    return found;
  }

  double scale_;
  bool either_sign_;
  Rows level_;
  Transform to_scene_;
  size_t width_, height_;
  Point first_;  // Where the first sample lies in the template.
  float mean_, energy_;
  std::vector<simd::Tap> taps_;
};

}  // namespace

std::vector<Transform> correlating_places(const Template& wanted, const Pyramids& scene,
                                          ScaleRange scales, size_t most_places) {
  const Pyramid& plane = scene.planes[wanted.plane];
  std::vector<Peak> peaks;
  for (const double scale : scales_to_try(wanted, scene, scales)) {
    const Rows level = plane.level(1.4 * scale * wanted.coarse_step());
    const std::vector<Peak> own =
        CoarseTemplate(wanted, scale, level, plane.to_picture(level)).peaks(most_places);
    peaks.insert(peaks.end(), own.begin(), own.end());
    keep_best(peaks, 4 * most_places);
  }

  // Two peaks that put every corner within reach of alignment lead to one place.
  const auto width = static_cast<float>(wanted.extent().width);
  const auto height = static_cast<float>(wanted.extent().height);
  const auto reach = static_cast<float>(2 * wanted.coarse_step());
  std::vector<Peak> kept;
  std::vector<Transform> places;
  for (const Peak& peak : peaks) {
    checkpoint();
    const auto is_same = [&](const Peak& other) {
      const float x = peak.corner.x - other.corner.x, y = peak.corner.y - other.corner.y;
      const float growth = peak.scale - other.scale;
      return std::max({std::abs(x), std::abs(y), std::abs(x + growth * width),
                       std::abs(y + growth * height)}) < reach * other.scale;
    };
    if (std::ranges::any_of(kept, is_same)) continue;
    kept.push_back(peak);
    places.push_back({{peak.scale, 0, peak.corner.x, 0, peak.scale, peak.corner.y, 0, 0, 1}});
    if (places.size() == most_places) break;
  }
  return places;
}

}  // namespace vw::locating
