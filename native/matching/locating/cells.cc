#include "matching/locating/cells.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/parallel.h"

namespace vw::locating {
namespace {

// Letters that are fitted to whole pixels wander more along their line than across it.
constexpr ptrdiff_t kReachAcross = kCellBorder;
constexpr ptrdiff_t kReachDown = 2;

using Cell = std::array<float, kCellSide * kCellSide>;

Cell cut(const Patch& patch, size_t corner) {
  Cell cell;
  for (size_t y = 0; y < kCellSide; ++y)
    std::copy_n(&patch.values[corner + y * patch.width], kCellSide, &cell[y * kCellSide]);
  return cell;
}

// Column by column, so that the loop vectorises without reordering.
template <class Term, class Combine = std::plus<float>>
float fold(const Term& term, const Combine& combine = {}) {
  std::array<float, kCellSide> columns;
  for (size_t x = 0; x < kCellSide; ++x) columns[x] = term(x);
  for (size_t row = kCellSide; row < kCellSide * kCellSide; row += kCellSide) {
#pragma GCC unroll 1
    for (size_t x = 0; x < kCellSide; ++x) columns[x] = combine(columns[x], term(row + x));
  }
  return std::accumulate(columns.begin() + 1, columns.end(), columns[0], combine);
}

template <class Term>
float largest(const Term& term) {
  return fold(term, [](float a, float b) { return a > b ? a : b; });
}

// The masked values less their mean.
Cell centred(Cell cell, const Cell& mask, float count) {
  const float mean = fold([&](size_t i) { return mask[i] * cell[i]; }) / count;
  for (size_t i = 0; i < cell.size(); ++i) cell[i] = mask[i] * (cell[i] - mean);
  return cell;
}

float product(const Cell& a, const Cell& b) {
  return fold([&](size_t i) { return a[i] * b[i]; });
}

float range(const Cell& cell) {
  return largest([&](size_t i) { return cell[i]; }) + largest([&](size_t i) { return -cell[i]; });
}

class CellFit {
 public:
  CellFit(const Cell& a, const Cell& mask, float count, float most_gain)
      : a_(centred(a, mask, count)),
        mask_(mask),
        count_(count),
        energy_(product(a_, a_) + 1),
        most_gain_(most_gain) {}

  CellDifference to(const Cell& other) const {
    const Cell b = centred(other, mask_, count_);
    const float gain =
        std::clamp(std::sqrt((product(b, b) + 1) / energy_), 1 / most_gain_, most_gain_);
    return {largest([&](size_t i) { return std::abs(gain * a_[i] - b[i]); }),
            std::max(range(a_), range(b))};
  }

 private:
  Cell a_;
  Cell mask_;
  float count_;
  float energy_;
  float most_gain_;
};

CellDifference at_best_shift(const CellFit& fit, const Patch& b, size_t corner) {
  CellDifference best = fit.to(cut(b, corner));
  // Nothing so small decides anything.
  if (best.peak < 2 + 0.04f * best.contrast) return best;
  for (ptrdiff_t y = -kReachDown; y <= kReachDown; ++y) {
    for (ptrdiff_t x = -kReachAcross; x <= kReachAcross; ++x) {
      const auto shift = static_cast<size_t>(y * static_cast<ptrdiff_t>(b.width) + x);
      best.peak = std::min(best.peak, fit.to(cut(b, corner + shift)).peak);
    }
  }
  return best;
}

}  // namespace

std::vector<CellDifference> compare_cells(const Patch& a, const Patch& b, const Patch& mask,
                                          float most_gain) {
  std::vector<CellDifference> cells;
  for (size_t y = kCellBorder; y + kCellSide + kCellBorder <= a.height; y += kCellSide / 2) {
    checkpoint();
    for (size_t x = kCellBorder; x + kCellSide + kCellBorder <= a.width; x += kCellSide / 2) {
      const size_t corner = y * a.width + x;
      const Cell own = cut(mask, corner);
      const float count = fold([&](size_t i) { return own[i]; });
      if (count >= 2 * kCellSide)
        cells.push_back(at_best_shift({cut(a, corner), own, count, most_gain}, b, corner));
    }
  }
  return cells;
}

}  // namespace vw::locating
