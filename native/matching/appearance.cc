#include "matching/appearance.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace vw {
namespace {

float P(const char* name, float fallback) {
  const char* text = std::getenv(name);
  return text ? static_cast<float>(std::atof(text)) : fallback;
}

// Added to each channel, so that the noise of dark parts does not count as colour.
const float kVeil = P("VEIL", 24);
// In logarithms of the ratios of channels.
const float kMostTint = P("TINT", 0.4f);
const float kOtherColour = P("OTHER", 0.15f);
const float kMostVividness = P("VIVID", 1.6f);
const int kReach = static_cast<int>(P("REACH", 1));
const int kPatch = static_cast<int>(P("PATCH", 6));
const float kLeastContrast = P("CONTRAST", 0.06f);
const float kLeastCorrelation = P("CORR", 0.5f);
constexpr size_t kLeastCells = 48;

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
    green = (middle - (red + blue) / 2) * 0.8f * 1.5f;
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

// Takes the photo's white balance out of it. The palest cells of the reference show it best.
void balance(const Grid& own, Grid& seen) {
  std::vector<std::pair<float, size_t>> by_colour;
  for (size_t i = 0; i < own.cells.size(); ++i) {
    if (own.cells[i].present && seen.cells[i].present)
      by_colour.emplace_back(std::hypot(own.cells[i].warm, own.cells[i].green), i);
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

void compare_colours(const Grid& own, const Grid& seen, Appearance& result) {
  float count = 0, sum = 0, other = 0, far = 0, vivid = 0, vivid_other = 0;
  for (int y = 0; y < own.rows; ++y) {
    for (int x = 0; x < own.columns; ++x) {
      const Cell* cell = own.at(x, y);
      if (!cell || !seen.at(x, y)) continue;
      float least = 1;
      for (int dy = -kReach; dy <= kReach; ++dy)
        for (int dx = -kReach; dx <= kReach; ++dx)
          if (const Cell* near = seen.at(x + dx, y + dy))
            least = std::min(least, colour_distance(*cell, *near));
      const float weight = std::min(0.5f, std::hypot(cell->warm, cell->green)) + 0.05f;
      count += 1, sum += least, other += least > kOtherColour / 2, far += least > kOtherColour;
      vivid += weight, vivid_other += weight * std::min(1.0f, least / kOtherColour) *
                                      std::min(1.0f, least / kOtherColour);
    }
  }
  result.recoloured = far / count;
  result.extra[0] = other / count, result.extra[1] = sum / count,
  result.extra[2] = vivid_other / vivid;
}

void compare_patterns(const Grid& own, const Grid& seen, Appearance& result) {
  std::vector<float> values;
  for (int top = 0; top + kPatch / 2 < own.rows; top += kPatch / 2) {
    for (int left = 0; left + kPatch / 2 < own.columns; left += kPatch / 2) {
      float best = -2;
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
      }
      if (best > -2) values.push_back(best);
    }
  }
  if (values.empty()) return;
  std::ranges::sort(values);
  const auto count = static_cast<float>(values.size());
  result.redrawn =
      std::ranges::count_if(values, [](float v) { return v < kLeastCorrelation; }) / count;
  result.extra[3] = values[values.size() / 10], result.extra[4] = values[values.size() / 2],
  result.extra[5] = values[values.size() * 8 / 10];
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
  Correlation whole;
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
    whole.add(own.cells[i].light, seen.cells[i].light);
  }
  if (whole.count() < kLeastCells) return {};
  Appearance result{true, whole.value()};
  balance(own, seen);
  compare_colours(own, seen, result);
  compare_patterns(own, seen, result);
  return result;
}

}  // namespace vw
