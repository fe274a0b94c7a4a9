#include "matching/difference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "image/filters.h"
#include "image/grey.h"
#include "runtime/parallel.h"
#include "runtime/reflect.h"
#include "simd/scale_space.h"

namespace vw {
namespace {

using simd::kLevelsPerGrey;
using simd::Level;

constexpr size_t kStripRows = 64;
// A pixel counts as not flat from this range of values around it.
constexpr int kLeastTexture = 3 * kLevelsPerGrey;
constexpr int kLevelsPerBin = 8;
using Histogram = std::array<uint32_t, 256>;

// Rows of levels, numbered from `first`, with the margins that the kernels need.
class Strip {
 public:
  Strip(int first, int end, size_t width)
      : first_(first),
        stride_(round_up(width, simd::kRowMargin) + simd::kRowMargin),
        levels_(static_cast<size_t>(end - first) * stride_ + 2 * simd::kRowMargin) {}

  Level* operator[](int y) {
    return levels_.data() + simd::kRowMargin + static_cast<size_t>(y - first_) * stride_;
  }

 private:
  int first_;
  size_t stride_;
  Buffer<Level> levels_;
};

// A plane at the size of the comparison.
class Side {
 public:
  Side(Rows plane, size_t width, size_t height, double sigma) : rows_(plane), blur_(sigma) {
    if (plane.dims == width && plane.count == height) return;
    shrunk_ = resize(plane, width, height);
    rows_ = shrunk_.rows();
    // Shrinking has blurred it a little more than the usual filters do.
    blur_ = Blur(std::sqrt(sigma * sigma - 0.1));
  }

  Strip blurred(int first, int end) const {
    const int radius = blur_.radius();
    const size_t width = rows_.dims;
    Strip plain(first - radius, end + radius, width), result(first, end, width),
        scratch(0, 1, width);
    for (int y = first - radius; y < end + radius; ++y) {
      const uint8_t* row = rows_.bytes(reflect(y, static_cast<int>(rows_.count)));
      std::transform(row, row + width, plain[y],
                     [](uint8_t value) { return static_cast<Level>(value * kLevelsPerGrey); });
    }
    for (int y = first; y < end; ++y) {
      const Level* around[2 * Blur::kMostRadius + 1];
      for (int k = -radius; k <= radius; ++k) around[k + radius] = plain[y + k];
      Level* out = result[y];
      simd::blur_row(around, blur_.weights(), width, scratch[0], out);
      out[-1] = out[0];
      out[width] = out[width - 1];
    }
    return result;
  }

 private:
  Rows rows_;
  Blur blur_;
  Matrix shrunk_;
};

// The range of the 3×3 values around each pixel of a row. `scratch` has two rows.
void ranges(Strip& strip, int y, int width, Strip& scratch, int16_t* __restrict out) {
  const auto row = [](Strip& from, int at) { return reinterpret_cast<int16_t*>(from[at]); };
  const int16_t *above = row(strip, y - 1), *own = row(strip, y), *below = row(strip, y + 1);
  int16_t* __restrict low = row(scratch, 0), * __restrict high = row(scratch, 1);
  for (int x = -1; x <= width; ++x) {
    low[x] = std::min(own[x], std::min(above[x], below[x]));
    high[x] = std::max(own[x], std::max(above[x], below[x]));
  }
  for (int x = 0; x < width; ++x) {
    out[x] = static_cast<int16_t>(std::max(high[x], std::max(high[x - 1], high[x + 1])) -
                                  std::min(low[x], std::min(low[x - 1], low[x + 1])));
  }
}

struct StripResult {
  int peak = 0;
  double sum = 0;
  Histogram textured{};
};

// A ninth of what is not forgiven at each pixel, so that nine of them add up to their mean.
Strip excess(Strip a, Strip b, int first, int end, int width, float slack, Histogram& textured) {
  Strip result(first, end, width), scratch(0, 2, width);
  std::vector<int16_t> range_a(width), range_b(width);
  const auto share = static_cast<uint16_t>(slack * 65535);
  for (int y = first; y < end; ++y) {
    ranges(a, y, width, scratch, range_a.data());
    ranges(b, y, width, scratch, range_b.data());
    const Level *row_a = a[y], *row_b = b[y];
    Level* __restrict out = result[y];
    for (int x = 0; x < width; ++x) {
      const auto range = static_cast<uint16_t>(std::min(range_a[x], range_b[x]));
      const auto gap = static_cast<int16_t>(row_a[x] - row_b[x]);
      const auto rest = static_cast<int16_t>(std::max(gap, static_cast<int16_t>(-gap)) -
                                             static_cast<uint16_t>(uint32_t{range} * share >> 16));
      out[x] = static_cast<Level>(static_cast<Level>(std::max<int16_t>(rest, 0)) / 9);
    }
    out[-1] = out[0];
    out[width] = out[width - 1];
    for (int x = y & 7; x < width; x += 8) {
      if (std::min(range_a[x], range_b[x]) >= kLeastTexture)
        ++textured[std::min(255, std::abs(row_a[x] - row_b[x]) / kLevelsPerBin)];
    }
  }
  return result;
}

// Resizing rounds each side, so the outermost pixels may show a sliver more or less of the picture.
void forgive_border(Strip& strip, int first, int end, int width, int height) {
  if (std::min(width, height) < 16) return;
  for (int y = first; y < end; ++y) {
    Level* row = strip[y];
    if (y <= 0 || y >= height - 1) std::fill_n(row, width, 0);
    row[-1] = row[0] = row[width - 1] = row[width] = 0;
  }
}

float median(const Histogram& counts) {
  const uint64_t total = std::accumulate(counts.begin(), counts.end(), uint64_t{0});
  size_t bin = 0;
  for (uint64_t below = counts[0]; 2 * below < total;) below += counts[++bin];
  return total == 0 ? 0 : (static_cast<float>(bin) + 0.5f) * kLevelsPerBin / kLevelsPerGrey;
}

}  // namespace

PlaneDifference compare_planes(Rows a, Rows b, double sigma, float slack) {
  const size_t width = std::min(a.dims, b.dims), height = std::min(a.count, b.count);
  const Side first(a, width, height, sigma), second(b, width, height, sigma);
  const bool resized = a.dims != b.dims || a.count != b.count;
  PlaneDifference result;
  while (result.cell < kStripRows && width * height > 40'000 * result.cell * result.cell)
    result.cell *= 2;
  result.columns = divide_up(width, result.cell);
  result.cells.resize(result.columns * divide_up(height, result.cell));

  std::vector<StripResult> strips(divide_up(height, kStripRows));
  parallel_blocks(height, kStripRows, [&](size_t begin, size_t stop) {
    const int top = static_cast<int>(begin), end = static_cast<int>(stop);
    const int count = static_cast<int>(width);
    StripResult& own = strips[begin / kStripRows];
    Strip ninths = excess(first.blurred(top - 2, end + 2), second.blurred(top - 2, end + 2),
                          top - 1, end + 1, count, slack, own.textured);
    if (resized) forgive_border(ninths, top - 1, end + 1, count, static_cast<int>(height));
    std::vector<int16_t> peaks(width);
    for (int y = top; y < end; ++y) {
      const Level* rows[] = {ninths[y - 1], ninths[y], ninths[y + 1]};
      int16_t* __restrict columns = peaks.data();
      for (int x = 0; x < count; ++x) {
        Level mean = 0;
        for (const Level* row : rows) mean += static_cast<Level>(row[x - 1] + row[x] + row[x + 1]);
        columns[x] = std::max(columns[x], static_cast<int16_t>(mean));
      }
      own.sum += 9.0 * static_cast<double>(std::accumulate(rows[1], rows[1] + count, uint64_t{0}));
      if ((y + 1) % result.cell != 0 && y + 1 < end) continue;
      for (size_t x = 0; x < width; x += result.cell) {
        const int peak = *std::max_element(columns + x, columns + std::min(width, x + result.cell));
        own.peak = std::max(own.peak, peak);
        result.cells[y / result.cell * result.columns + x / result.cell] =
            static_cast<uint8_t>(divide_up(peak, kLevelsPerGrey));
      }
      std::ranges::fill(peaks, 0);
    }
  });

  StripResult all;
  for (const StripResult& strip : strips) {
    all.peak = std::max(all.peak, strip.peak);
    all.sum += strip.sum;
    for (size_t bin = 0; bin < all.textured.size(); ++bin) all.textured[bin] += strip.textured[bin];
  }
  result.peak = static_cast<float>(all.peak) / kLevelsPerGrey;
  result.mean = static_cast<float>(all.sum / static_cast<double>(width * height) / kLevelsPerGrey);
  result.typical = median(all.textured);
  return result;
}

}  // namespace vw
