#include "matching/slant.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "image/filters.h"
#include "image/grey.h"
#include "simd/linear.h"

namespace vw {
namespace {

// Columns that the view has at both ends, so that nothing is lost where it is cut open.
constexpr size_t kRepeated = 48;

// Adds a row to the sums, from column `start` on and round again as often as it takes.
void add_round(const uint8_t* row, size_t width, size_t start, float weight,
               std::span<float> sums) {
  for (size_t done = 0, at = start % width; done < sums.size(); done += width - at, at = 0)
    simd::add_scaled(row + at, weight, std::min(width - at, sums.size() - done), &sums[done]);
}

}  // namespace

Transform scaling(double across, double down) {
  return {{across, 0, (across - 1) / 2, 0, down, (down - 1) / 2, 0, 0, 1}};
}

// `back` has the linear part B = [p q; 0 k] for which B Bᵀ = I + (tilt² - 1) u uᵀ, where u is the
// direction of the squeeze.
Slant::Slant(Rows grey, double tilt, double angle) {
  const double c = std::cos(angle), s = std::sin(angle), excess = tilt * tilt - 1;
  const double k = std::sqrt(1 + excess * c * c), shear = excess * s * c / (k * k);
  const auto width = static_cast<double>(grey.dims), height = static_cast<double>(grey.count);

  std::vector<double> centres(static_cast<size_t>(std::ceil(height / k)));
  const double down = height / static_cast<double>(centres.size());
  for (size_t y = 0; y < centres.size(); ++y)
    centres[y] = (static_cast<double>(y) + 0.5) * down - 0.5;
  const TriangleFilter filter(centres, down, grey.count);
  Matrix sheared(Element::kByte, centres.size(), grey.dims + kRepeated);
  std::vector<float> sums(sheared.dims());
  for (size_t y = 0; y < sheared.count(); ++y) {
    std::ranges::fill(sums, 0.5f);
    for (size_t tap = 0; tap < filter.taps; ++tap) {
      const size_t row = filter.first[y] + tap;
      const double shift = width + std::fmod(shear * static_cast<double>(row), width);
      const auto start = static_cast<size_t>(shift);
      const float weight = filter.weights[y * filter.taps + tap];
      const float next = weight * static_cast<float>(shift - std::floor(shift));
      add_round(grey.bytes(row), grey.dims, start, weight - next, sums);
      add_round(grey.bytes(row), grey.dims, start + 1, next, sums);
    }
    std::ranges::transform(sums, sheared.bytes(y),
                           [](float sum) { return static_cast<uint8_t>(sum); });
  }

  const double columns = std::round(static_cast<double>(sheared.dims()) * k / tilt);
  view = resize(sheared.rows(), static_cast<size_t>(columns), sheared.count());
  back = Transform{{1, shear, 0, 0, 1, 0, 0, 0, 1}}.after(
      scaling(static_cast<double>(sheared.dims()) / columns, down));
}

}  // namespace vw
