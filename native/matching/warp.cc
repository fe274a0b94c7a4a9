#include "matching/warp.h"

#include <algorithm>
#include <cmath>

#include "runtime/parallel.h"

namespace vw {
namespace {

constexpr float kMostTaps = 32;  // Along each axis.

template <size_t kChannels>
class Sampler {
 public:
  using Colour = std::array<float, kChannels>;

  explicit Sampler(Rows source)
      : source_(source),
        right_(static_cast<float>(source.dims / kChannels - 1)),
        bottom_(static_cast<float>(source.count - 1)) {}

  bool holds(Point p) const {
    return p.x >= -0.5f && p.x <= right_ + 0.5f && p.y >= -0.5f && p.y <= bottom_ + 0.5f;
  }

  void add(Point p, Colour& sum) const {
    // In this order, NaN becomes 0.
    const float x = std::min(right_, std::max(0.0f, p.x));
    const float y = std::min(bottom_, std::max(0.0f, p.y));
    const int column = static_cast<int>(x), row = static_cast<int>(y);
    const float across = x - static_cast<float>(column), down = y - static_cast<float>(row);
    const uint8_t* above = source_.data + row * source_.dims + column * kChannels;
    const uint8_t* below = above + (y < bottom_ ? source_.dims : 0);
    const size_t next = x < right_ ? kChannels : 0;
    for (size_t c = 0; c < kChannels; ++c) {
      const float upper = above[c] + across * (above[c + next] - above[c]);
      const float lower = below[c] + across * (below[c + next] - below[c]);
      sum[c] += upper + down * (lower - upper);
    }
  }

 private:
  Rows source_;
  float right_;
  float bottom_;
};

// The samples that cover one pixel of the canvas, about a pixel of the source apart.
struct Footprint {
  int columns;
  int rows;
  Point across;
  Point down;

  explicit Footprint(const std::array<float, 4>& slope) {
    const auto split = [](float x, float y, int& taps, Point& step) {
      taps = static_cast<int>(std::min(kMostTaps, std::max(1.0f, std::sqrt(x * x + y * y) + 0.8f)));
      step = {x / static_cast<float>(taps), y / static_cast<float>(taps)};
    };
    split(slope[0], slope[2], columns, across);
    split(slope[1], slope[3], rows, down);
  }

  Point tap(Point centre, int column, int row) const {
    const float u = static_cast<float>(2 * column + 1 - columns) / 2;
    const float v = static_cast<float>(2 * row + 1 - rows) / 2;
    return {centre.x + u * across.x + v * down.x, centre.y + u * across.y + v * down.y};
  }
};

template <size_t kChannels>
void warp_row(const Sampler<kChannels> sampler, const Transform back, const Canvas canvas, size_t y,
              uint8_t* out) {
  const bool affine = back.h[6] == 0 && back.h[7] == 0;
  Footprint footprint(back.derivative({0, 0}));
  for (size_t x = 0; x < canvas.width; ++x, out += kChannels) {
    const Point here{static_cast<float>(x), static_cast<float>(y)}, centre = back(here);
    if (!(back.depth(here) > 0 && sampler.holds(centre))) {
      std::fill_n(out, kChannels, canvas.background);
      continue;
    }
    if (!affine) footprint = Footprint(back.derivative(here));
    typename Sampler<kChannels>::Colour sum = {};
    for (int row = 0; row < footprint.rows; ++row) {
      for (int column = 0; column < footprint.columns; ++column)
        sampler.add(footprint.tap(centre, column, row), sum);
    }
    const float share = 1 / static_cast<float>(footprint.rows * footprint.columns);
    for (size_t c = 0; c < kChannels; ++c) out[c] = static_cast<uint8_t>(sum[c] * share + 0.5f);
  }
}

}  // namespace

Matrix warp(Rows source, size_t channels, const Transform& back, const Canvas& canvas) {
  Matrix warped(Element::kByte, canvas.height, canvas.width * channels);
  parallel_blocks_with_progress(
      canvas.height, block_for(8 * warped.dims()), [&](size_t begin, size_t end) {
        for (size_t y = begin; y < end; ++y) {
          if (channels == 1) {
            warp_row(Sampler<1>(source), back, canvas, y, warped.bytes(y));
          } else {
            warp_row(Sampler<3>(source), back, canvas, y, warped.bytes(y));
          }
        }
      });
  return warped;
}

}  // namespace vw
