#include "matching/appearance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace vw {
namespace {

// Added to each channel, so that the noise of dark parts does not count as colour.
constexpr float kVeil = 40;
// These are logarithms of ratios of channels.
constexpr float kMostTint = 0.6f;
constexpr float kOtherColour = 0.13f;
constexpr float kClearColour = 0.12f;
constexpr float kLeastColour = 0.03f;
constexpr float kLeastContrast = 0.05f;
constexpr float kOtherPattern = 0.65f;
constexpr float kMostVividness = 1.6f;
// Cells on a side of the patches whose patterns are compared.
constexpr int kPatch = 4;
constexpr size_t kLeastCells = 48, kLeastPatches = 6;

// The logarithm of a cell's brightness, and its two colour differences, which shading leaves alone.
struct Cell {
  bool present = false;
  float light = 0, warm = 0, green = 0;

  Cell() = default;
  explicit Cell(const std::array<float, 3>& rgb) : present(true) {
    const float red = std::log(rgb[0] + kVeil), middle = std::log(rgb[1] + kVeil),
                blue = std::log(rgb[2] + kVeil);
    light = 0.3f * red + 0.55f * middle + 0.15f * blue;
    warm = (red - blue) * 0.7f;
    green = (middle - (red + blue) / 2) * 1.2f;
  }
};

struct Grid {
  int columns, rows;
  std::vector<Cell> cells;

  const Cell* at(int x, int y) const {
    if (x < 0 || y < 0 || x >= columns || y >= rows) return nullptr;
    const Cell& cell = cells[y * columns + x];
    return cell.present ? &cell : nullptr;
  }
};

class Correlation {
 public:
  void add(float a, float b) {
    count_ += 1, a_ += a, b_ += b, aa_ += a * a, bb_ += b * b, ab_ += a * b;
  }
  double count() const { return count_; }
  double spread_a() const { return std::sqrt(std::max(0.0, aa_ - a_ * a_ / count_) / count_); }
  double spread_b() const { return std::sqrt(std::max(0.0, bb_ - b_ * b_ / count_) / count_); }
  float value() const {
    return static_cast<float>((ab_ - a_ * b_ / count_) / count_ / (spread_a() * spread_b() + 1e-4));
  }

 private:
  double count_ = 0, a_ = 0, b_ = 0, aa_ = 0, bb_ = 0, ab_ = 0;
};

float median(std::vector<float> values) {
  const auto middle = values.begin() + static_cast<ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

float vividness(const Cell& cell) {
  return std::sqrt(cell.warm * cell.warm + cell.green * cell.green);
}

// Takes the photo's white balance out of it. The palest cells of the reference show it best.
void balance(const Grid& own, Grid& seen) {
  std::vector<std::pair<float, size_t>> by_colour;
  for (size_t i = 0; i < own.cells.size(); ++i) {
    if (own.cells[i].present && seen.cells[i].present)
      by_colour.emplace_back(vividness(own.cells[i]), i);
  }
  std::ranges::sort(by_colour);
  by_colour.resize(by_colour.size() * 6 / 10);
  for (const auto axis : {&Cell::warm, &Cell::green}) {
    std::vector<float> tints;
    for (const auto& [colour, i] : by_colour)
      tints.push_back(seen.cells[i].*axis - own.cells[i].*axis);
    const float most = axis == &Cell::warm ? kMostTint : kMostTint / 2;
    const float tint = std::clamp(median(std::move(tints)), -most, most);
    for (Cell& cell : seen.cells) cell.*axis -= tint;
  }
}

// Cameras differ most in how vivid they make a colour, so that counts for little.
float colour_distance(const Cell& own, const Cell& seen) {
  const float along = (own.warm * seen.warm + own.green * seen.green) /
                      (own.warm * own.warm + own.green * own.green + 1e-6f);
  const float scale = std::clamp(along, 1 / kMostVividness, kMostVividness);
  const float warm = seen.warm - scale * own.warm, green = seen.green - scale * own.green;
  return std::sqrt((warm * warm + green * green) /
                   (1 + seen.warm * seen.warm + seen.green * seen.green));
}

bool has_colour(const Grid& grid) {
  return std::ranges::any_of(grid.cells,
                             [](const Cell& cell) { return vividness(cell) > kLeastColour; });
}

// No lighting turns one clear hue into another, 60 degrees or more away.
bool clashes(const Cell& own, const Cell& seen) {
  const float mine = vividness(own), theirs = vividness(seen);
  return std::min(mine, theirs) > kClearColour &&
         own.warm * seen.warm + own.green * seen.green < 0.5f * mine * theirs;
}

// Vivid cells count most. A neighbour may stand in for a cell, since the map is seldom exact.
void compare_colours(const Grid& own, const Grid& seen, Appearance& result) {
  float total = 0;
  for (int y = 0; y < own.rows; ++y) {
    for (int x = 0; x < own.columns; ++x) {
      const Cell* cell = own.at(x, y);
      if (!cell) continue;
      float least = kOtherColour;
      bool all_clash = true;
      for (const auto& [dx, dy] : {std::pair{0, 0}, {1, 0}, {-1, 0}, {0, 1}, {0, -1}}) {
        if (const Cell* near = seen.at(x + dx, y + dy)) {
          least = std::min(least, colour_distance(*cell, *near));
          all_clash = all_clash && clashes(*cell, *near);
        }
      }
      const float weight = std::min(0.5f, vividness(*cell)) + 0.05f;
      total += weight;
      result.recoloured += weight * (least / kOtherColour) * (least / kOtherColour);
      if (all_clash) result.clashing += weight;
    }
  }
  result.recoloured /= total;
  result.clashing /= total;
}

void compare_patterns(const Grid& own, const Grid& seen, Appearance& result) {
  std::vector<float> values;
  float replaced = 0;
  for (int top = 0; top + kPatch / 2 < own.rows; top += kPatch / 2) {
    for (int left = 0; left + kPatch / 2 < own.columns; left += kPatch / 2) {
      float best = -2, contrast = 0;
      for (int shift = 0; shift < 9 && best < 0.9f; ++shift) {
        const int dx = (shift + 1) % 3 - 1, dy = (shift / 3 + 1) % 3 - 1;
        Correlation patch;
        for (int y = top; y < top + kPatch; ++y) {
          for (int x = left; x < left + kPatch; ++x) {
            const Cell *a = own.at(x, y), *b = seen.at(x + dx, y + dy);
            if (a && b) patch.add(a->light, b->light);
          }
        }
        if (2 * patch.count() < kPatch * kPatch || patch.spread_a() < kLeastContrast) {
          if (shift == 0) break;
          continue;
        }
        best = std::max(best, patch.value());
        if (shift == 0) contrast = static_cast<float>(patch.spread_b() / patch.spread_a());
      }
      if (best > -2) values.push_back(std::max(0.0f, best));
      // Glare and fingers hide a pattern, but have little of their own.
      if (best > -2 && best < kOtherPattern) replaced += std::min(1.0f, contrast);
    }
  }
  result.seen = values.size() >= kLeastPatches;
  if (!result.seen) return;
  result.replaced = replaced / values.size();
  result.redrawn = 1 - std::accumulate(values.begin(), values.end(), 0.0f) / values.size();
}

}  // namespace

Appearance compare_appearance(const ColourMap& reference, const ColourMap& photo,
                              const Transform& to_photo) {
  Grid own{static_cast<int>(reference.columns), static_cast<int>(reference.rows),
           std::vector<Cell>(reference.cells.size())};
  Grid seen = own;
  const Box& box = reference.box;
  const float width = box.width / reference.columns, height = box.height / reference.rows;
  const float photo_cell = std::sqrt(photo.box.width * photo.box.height / photo.cells.size());
  size_t count = 0;
  for (size_t i = 0; i < own.cells.size(); ++i) {
    const Point from{box.x + (i % reference.columns + 0.5f) * width,
                     box.y + (i / reference.columns + 0.5f) * height};
    if (reference.cells[i] == ColourMap::kAbsent || to_photo.depth(from) <= 0) continue;
    const auto [xx, xy, yx, yy] = to_photo.derivative(from);
    const float scale = std::sqrt(std::abs(xx * yy - xy * yx));
    const Point to = to_photo(from);
    // Both are seen at the coarser of their two grains.
    const auto mine = reference.mean(from.x, from.y, photo_cell / scale, photo_cell / scale);
    const auto theirs = photo.mean(to.x, to.y, scale * width, scale * height);
    if (!mine || !theirs) continue;
    own.cells[i] = Cell(*mine), seen.cells[i] = Cell(*theirs);
    ++count;
  }
  Appearance result;
  if (count < kLeastCells) return result;
  compare_patterns(own, seen, result);
  result.coloured = has_colour(own) && has_colour(seen);
  if (!result.coloured) return result;
  balance(own, seen);
  compare_colours(own, seen, result);
  return result;
}

}  // namespace vw
