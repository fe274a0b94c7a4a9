#include "features/extrema.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "runtime/parallel.h"
#include "runtime/per_thread.h"

namespace vw {
namespace {

constexpr float kFullRange = 255.0f * simd::kLevelsPerGrey;

// A quadratic fitted to the 27 differences around a sample.
struct Fit {
  float dx, dy, ds;  // From the sample to the quadratic's extremum.
  float value;
  float trace, determinant;  // Of the spatial Hessian.
};

std::optional<Fit> fit_quadratic(const LayerStream& stream, int layer, int x, int y) {
  float cube[3][3][3];
  for (int row = 0; row < 3; ++row) {
    const Level* lower = stream.row(layer - 1, y + row - 1) + x - 1;
    for (int s = 0; s < 3; ++s) {
      const Level* upper = stream.row(layer + s, y + row - 1) + x - 1;
      for (int i = 0; i < 3; ++i) cube[s][row][i] = static_cast<float>(upper[i] - lower[i]);
      lower = upper;
    }
  }
  const auto at = [&](int s, int j, int i) { return cube[s + 1][j + 1][i + 1]; };
  const float centre = at(0, 0, 0);
  const float gx = (at(0, 0, 1) - at(0, 0, -1)) / 2;
  const float gy = (at(0, 1, 0) - at(0, -1, 0)) / 2;
  const float gs = (at(1, 0, 0) - at(-1, 0, 0)) / 2;
  const float xx = at(0, 0, 1) + at(0, 0, -1) - 2 * centre;
  const float yy = at(0, 1, 0) + at(0, -1, 0) - 2 * centre;
  const float ss = at(1, 0, 0) + at(-1, 0, 0) - 2 * centre;
  const float xy = (at(0, 1, 1) - at(0, 1, -1) - at(0, -1, 1) + at(0, -1, -1)) / 4;
  const float xs = (at(1, 0, 1) - at(1, 0, -1) - at(-1, 0, 1) + at(-1, 0, -1)) / 4;
  const float ys = (at(1, 1, 0) - at(1, -1, 0) - at(-1, 1, 0) + at(-1, -1, 0)) / 4;

  // Cofactors of the symmetric Hessian.
  const float cxx = yy * ss - ys * ys, cxy = xs * ys - xy * ss, cxs = xy * ys - xs * yy;
  const float cyy = xx * ss - xs * xs, cys = xy * xs - xx * ys, css = xx * yy - xy * xy;
  const float determinant = xx * cxx + xy * cxy + xs * cxs;
  if (determinant == 0) return std::nullopt;
  const float dx = -(cxx * gx + cxy * gy + cxs * gs) / determinant;
  const float dy = -(cxy * gx + cyy * gy + cys * gs) / determinant;
  const float ds = -(cxs * gx + cys * gy + css * gs) / determinant;
  return Fit{dx, dy, ds, centre + (gx * dx + gy * dy + gs * ds) / 2, xx + yy, css};
}

std::optional<Extremum> refine(const LayerStream& stream, const Octave& octave, int octave_index,
                               int layer, int x, int y, const ExtremumLimits& limits) {
  // A little more than half a sample, or an extremum midway between two would swing for ever.
  constexpr float kSettled = 0.6f;
  const int first_y = y;
  for (int step = 0; step < 5; ++step) {
    const std::optional<Fit> fit = fit_quadratic(stream, layer, x, y);
    if (!fit) break;
    const float move = std::max({std::abs(fit->dx), std::abs(fit->dy), std::abs(fit->ds)});
    if (move < kSettled) {
      const float response = std::abs(fit->value) / kFullRange;
      const float ratio = limits.edge_ratio;
      const bool on_edge =
          fit->trace * fit->trace * ratio >= (ratio + 1) * (ratio + 1) * fit->determinant;
      if (response < limits.response || on_edge) break;
      const float sigma = kBaseSigma * std::exp2((static_cast<float>(layer) + fit->ds) / kScales);
      return Extremum{
          octave_index, layer,   static_cast<float>(x) + fit->dx, static_cast<float>(y) + fit->dy,
          sigma,        response};
    }
    if (!(move < LayerStream::kReach)) break;
    x += static_cast<int>(std::lrint(fit->dx));
    y += static_cast<int>(std::lrint(fit->dy));
    layer += static_cast<int>(std::lrint(fit->ds));
    if (layer < 1 || layer > kScales || std::abs(y - first_y) >= LayerStream::kReach) break;
    if (x < kBorder || x >= octave.width - kBorder) break;
    if (y < kBorder || y >= octave.height - kBorder) break;
  }
  return std::nullopt;
}

std::vector<Extremum> scan_strip(Rows grey, const std::vector<Octave>& octaves, int index,
                                 int begin, int end, const ExtremumLimits& limits) {
  const Octave& octave = octaves[index];
  LayerStream stream(grey, index == 0 ? nullptr : &octaves[index - 1], octave, begin, end);

  // Three rows of each difference of Gaussians.
  thread_local auto& storage = per_thread<Buffer<int16_t>>();
  storage.reset(simd::kRowMargin + 3 * (kLayers - 1) * octave.stride);
  int16_t* const differences = storage.data() + simd::kRowMargin;
  const auto difference = [&](int layer, int y) {
    return differences + (3 * layer + y % 3) * octave.stride;
  };
  // Refinement seldom adds a quarter to a response. Rounding alone reaches a few levels.
  const auto threshold =
      static_cast<int16_t>(std::clamp(0.8f * limits.response * kFullRange, 8.0f, kFullRange));

  std::vector<Extremum> extrema;
  std::vector<int> columns;
  int next_difference = std::max(begin, kBorder) - 1;
  for (int y = begin; y < end; ++y) {
    if (y % 256 == 255) checkpoint();
    stream.advance_to(y);
    if (y < kBorder || y >= octave.height - kBorder) continue;
    for (; next_difference <= y + 1; ++next_difference) {
      for (int layer = 0; layer < kLayers - 1; ++layer) {
        simd::subtract_levels(stream.row(layer + 1, next_difference),
                              stream.row(layer, next_difference), octave.width,
                              difference(layer, next_difference));
      }
    }
    for (int layer = 1; layer <= kScales; ++layer) {
      const int16_t* rows[9];
      for (int i = 0; i < 9; ++i) rows[i] = difference(layer - 1 + i / 3, y - 1 + i % 3);
      columns.clear();
      simd::find_extrema(rows, kBorder, octave.width - kBorder, threshold, columns);
      for (const int x : columns) {
        if (auto found = refine(stream, octave, index, layer, x, y, limits))
          extrema.push_back(*found);
      }
    }
  }
  return extrema;
}

}  // namespace

std::vector<Extremum> scan_octaves(Rows grey, const std::vector<Octave>& octaves,
                                   const ExtremumLimits& limits) {
  // Strips overlap by the reach of the blurs, so thin ones would mostly repeat each other's work.
  constexpr size_t kThinnestStrip = 96;
  std::vector<Extremum> extrema;
  for (size_t index = 0; index < octaves.size(); ++index) {
    const size_t height = octaves[index].height;
    const size_t count = std::clamp<size_t>(height / kThinnestStrip, 1, spare_threads() + 1);
    std::vector<std::vector<Extremum>> strips(count);
    parallel_for(count, [&](size_t i) {
      strips[i] =
          scan_strip(grey, octaves, static_cast<int>(index), static_cast<int>(height * i / count),
                     static_cast<int>(height * (i + 1) / count), limits);
    });
    for (const auto& strip : strips) extrema.insert(extrema.end(), strip.begin(), strip.end());
  }
  return extrema;
}

}  // namespace vw
