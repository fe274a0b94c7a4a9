#include "features/colour_map.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/error.h"

namespace vw {
namespace {

struct Header {
  Box box;
  uint16_t columns, rows;
};

// In grey values: how even a backdrop is, and how far from grey a colour must be to be one.
constexpr int kBackdropSpread = 6;
constexpr int kLeastChroma = 8;

int distance(const ColourMap::Rgb& a, const ColourMap::Rgb& b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

// A catalogue photo has one colour in all four corners, which is flooded from there.
void remove_backdrop(ColourMap& map) {
  const size_t count = map.cells.size(), columns = map.columns;
  std::vector<size_t> open{0, columns - 1, count - columns, count - 1};
  const ColourMap::Rgb backdrop = map.cells[0];
  const auto is_backdrop = [&](size_t i) {
    return map.cells[i] != ColourMap::kAbsent &&
           distance(map.cells[i], backdrop) <= kBackdropSpread;
  };
  if (!std::ranges::all_of(open, is_backdrop)) return;
  while (!open.empty()) {
    const size_t i = open.back();
    open.pop_back();
    if (!is_backdrop(i)) continue;
    map.cells[i] = ColourMap::kAbsent;
    if (i % columns > 0) open.push_back(i - 1);
    if (i % columns + 1 < columns) open.push_back(i + 1);
    if (i >= columns) open.push_back(i - columns);
    if (i + columns < count) open.push_back(i + columns);
  }
}

std::optional<Box> bounds_of_present(const ColourMap& map) {
  size_t left = map.columns, top = map.rows, right = 0, bottom = 0;
  for (size_t y = 0; y < map.rows; ++y) {
    for (size_t x = 0; x < map.columns; ++x) {
      if (map.cells[y * map.columns + x] == ColourMap::kAbsent) continue;
      left = std::min(left, x), right = std::max(right, x + 1);
      top = std::min(top, y), bottom = y + 1;
    }
  }
  if (right == 0) return std::nullopt;
  const float across = map.box.width / map.columns, down = map.box.height / map.rows;
  return Box{map.box.x + left * across, map.box.y + top * down, (right - left) * across,
             (bottom - top) * down};
}

}  // namespace

ColourMap ColourMap::of(Rows rgb, const Box& box, std::span<const Mask> masks) {
  ColourMap map{box, rgb.dims / 3, rgb.count, std::vector<Rgb>(rgb.dims / 3 * rgb.count)};
  for (size_t y = 0; y < map.rows; ++y) {
    for (size_t x = 0; x < map.columns; ++x) {
      const auto keeps = [&](const Mask& mask) {
        return mask.keeps((x + 0.5f) / map.columns, (y + 0.5f) / map.rows);
      };
      const uint8_t* pixel = rgb.bytes(y) + 3 * x;
      if (std::ranges::all_of(masks, keeps))
        map.cells[y * map.columns + x] = {pixel[0], std::max<uint8_t>(1, pixel[1]), pixel[2]};
    }
  }
  return map;
}

ColourMap ColourMap::parse(std::span<const uint8_t> bytes) {
  require_intact(bytes.size() >= sizeof(Header), "a map of colours is cut short");
  const auto [box, columns, rows] = read_unaligned<Header>(bytes.data());
  const size_t count = size_t{columns} * rows;
  require_intact(count > 0 && 3 * count <= bytes.size() - sizeof(Header) &&
                     std::abs(box.x) < 1e9f && std::abs(box.y) < 1e9f && box.width > 1e-3f &&
                     box.width < 1e9f && box.height > 1e-3f && box.height < 1e9f,
                 "a map of colours has an impossible header");
  ColourMap map{box, columns, rows, std::vector<Rgb>(count)};
  std::memcpy(map.cells.data(), bytes.data() + sizeof(Header), 3 * count);
  return map;
}

std::vector<uint8_t> ColourMap::serialise() const {
  const Header header{box, static_cast<uint16_t>(columns), static_cast<uint16_t>(rows)};
  std::vector<uint8_t> bytes(sizeof(Header) + 3 * cells.size());
  std::memcpy(bytes.data(), &header, sizeof(Header));
  std::memcpy(bytes.data() + sizeof(Header), cells.data(), 3 * cells.size());
  return bytes;
}

std::optional<std::array<float, 3>> ColourMap::mean(float x, float y, float width,
                                                    float height) const {
  // In cells. A rectangle of one cell's size interpolates linearly.
  const float across = columns / box.width, down = rows / box.height;
  const float centre_x = (x - box.x) * across, centre_y = (y - box.y) * down;
  if (!(centre_x >= 0 && centre_x <= columns && centre_y >= 0 && centre_y <= rows))
    return std::nullopt;
  const float half_x = std::fmin(std::fmax(width * across, 1.0f), 32) / 2;
  const float half_y = std::fmin(std::fmax(height * down, 1.0f), 32) / 2;
  const float left = std::max(0.0f, centre_x - half_x),
              right = std::min<float>(columns, centre_x + half_x);
  const float top = std::max(0.0f, centre_y - half_y),
              bottom = std::min<float>(rows, centre_y + half_y);
  std::array<float, 3> sum{};
  float total = 0;
  for (auto row = static_cast<size_t>(top); row < bottom; ++row) {
    const float tall = std::min(bottom, row + 1.0f) - std::max<float>(top, row);
    for (auto column = static_cast<size_t>(left); column < right; ++column) {
      const Rgb& cell = cells[row * columns + column];
      if (cell[1] == 0) continue;
      const float weight = tall * (std::min(right, column + 1.0f) - std::max<float>(left, column));
      for (size_t c = 0; c < 3; ++c) sum[c] += weight * cell[c];
      total += weight;
    }
  }
  if (total < 0.7f * (right - left) * (bottom - top)) return std::nullopt;
  for (float& each : sum) each /= total;
  return sum;
}

ColourMap ColourMap::subject(size_t most) const {
  ColourMap source = *this;
  remove_backdrop(source);
  const Box part = bounds_of_present(source).value_or(box);
  const auto wide = static_cast<size_t>(
      std::clamp<float>(std::round(std::sqrt(most * part.width / part.height)), 1, most));
  ColourMap map{part, wide, most / wide, std::vector<Rgb>(most / wide * wide)};
  const float width = part.width / map.columns, height = part.height / map.rows;
  for (size_t i = 0; i < map.cells.size(); ++i) {
    const auto colour = source.mean(part.x + (i % wide + 0.5f) * width,
                                    part.y + (i / wide + 0.5f) * height, width, height);
    for (size_t c = 0; colour && c < 3; ++c)
      map.cells[i][c] = static_cast<uint8_t>((*colour)[c] + 0.5f);
  }
  return map;
}

std::vector<uint8_t> colour_histogram(const ColourMap& map, const Box& box) {
  const auto index = [](float offset, float size, size_t count) {
    return static_cast<size_t>(std::fmin(std::fmax(offset / size * count + 0.5f, 0.0f), count));
  };
  const size_t left = index(box.x - map.box.x, map.box.width, map.columns);
  const size_t right = index(box.x + box.width - map.box.x, map.box.width, map.columns);
  const size_t top = index(box.y - map.box.y, map.box.height, map.rows);
  const size_t bottom = index(box.y + box.height - map.box.y, map.box.height, map.rows);
  std::array<uint32_t, kHistogramBins> counts{};
  size_t total = 0, coloured = 0;
  for (size_t y = top; y < bottom; ++y) {
    for (size_t x = left; x < right; ++x) {
      const auto [red, green, blue] = map.cells[y * map.columns + x];
      if (green == 0) continue;
      const int value = std::max({red, green, blue}), chroma = value - std::min({red, green, blue});
      // In sixths of a turn, times the chroma.
      const int turn = value == red     ? green - blue + (green < blue ? 6 * chroma : 0)
                       : value == green ? blue - red + 2 * chroma
                                        : red - green + 4 * chroma;
      const int hue = 20 * turn / (6 * chroma + 1), saturation = 10 * chroma / (value + 1);
      ++counts[(hue * 10 + saturation) * 5 + 5 * value / 256];
      ++total;
      coloured += chroma >= kLeastChroma;
    }
  }
  std::vector<uint8_t> roots(kHistogramBins);
  if (100 * coloured <= total) return roots;
  const float most = std::ranges::max(counts);
  for (size_t bin = 0; bin < kHistogramBins; ++bin)
    roots[bin] = static_cast<uint8_t>(255 * std::sqrt(counts[bin] / most) + 0.5f);
  return roots;
}

float colour_similarity(std::span<const uint8_t> a, std::span<const uint8_t> b) {
  if (a.size() != kHistogramBins || b.size() != kHistogramBins) return 0;
  uint32_t both = 0, first = 0, second = 0;
  for (size_t bin = 0; bin < kHistogramBins; ++bin) {
    both += a[bin] * b[bin];
    first += a[bin] * a[bin];
    second += b[bin] * b[bin];
  }
  return both == 0 ? 0 : static_cast<float>(both / std::sqrt(double(first) * second));
}

}  // namespace vw
