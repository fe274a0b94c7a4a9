#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image/mask.h"

namespace vw {

// A rectangle in an image's pixels, whose centres lie at whole coordinates.
struct Box {
  float x, y, width, height;
};

// The colours of a part of an image, on a coarse grid. docs/file-formats.md gives its bytes.
struct ColourMap {
  using Rgb = std::array<uint8_t, 3>;
  // Stands for a cell that is masked or transparent. Black itself is stored a little lighter.
  static constexpr Rgb kAbsent{};

  Box box;
  size_t columns, rows;
  std::vector<Rgb> cells;

  // `rgb` shows all of `box`.
  static ColourMap of(Rows rgb, const Box& box, std::span<const Mask> masks);
  static ColourMap parse(std::span<const uint8_t> bytes);
  std::vector<uint8_t> serialise() const;

  // The mean colour of a rectangle around a point, unless most of that is absent or outside.
  std::optional<std::array<float, 3>> mean(float x, float y, float width, float height) const;

  // At most `most` square cells of what the map shows, less any plain backdrop around that.
  ColourMap subject(size_t most) const;
};

inline constexpr size_t kHistogramBins = 20 * 10 * 5;

// The square roots of the shares of hue, saturation and value within `box`, the largest scaled to
// 255. It is all zeros for a grey picture, whose colours say nothing.
std::vector<uint8_t> colour_histogram(const ColourMap& map, const Box& box);

// The Hellinger similarity, from 0 to 1.
float colour_similarity(std::span<const uint8_t> a, std::span<const uint8_t> b);

}  // namespace vw
