#include "features/dense_sift.h"

#include <algorithm>
#include <cmath>

#include "image/filters.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/per_thread.h"
#include "runtime/reflect.h"
#include "simd/dense.h"

namespace vw {
namespace {

using simd::Level;

constexpr size_t kMostDescriptors = size_t{1} << 24;
// From the length of a descriptor's bins to grey values a pixel: central differences span two
// pixels, and an even slope fills 16 bins, under a window.
constexpr float kContrastUnit = 2 * simd::kLevelsPerGrey * 3.0f;

// The cells along one side. Patches share them wherever their centres coincide.
struct Axis {
  std::vector<double> centres;
  std::vector<uint32_t> cells;  // Four for each patch.

  Axis(size_t begin, size_t end, size_t patch, size_t step) {
    const auto centre = [&](size_t i) {
      return static_cast<double>((begin + i / 4) * step) +
             static_cast<double>((2 * (i % 4) + 1) * patch) / 8 - 0.5;
    };
    for (size_t i = 0; i < 4 * (end - begin); ++i) centres.push_back(centre(i));
    std::ranges::sort(centres);
    centres.erase(std::unique(centres.begin(), centres.end()), centres.end());
    for (size_t i = 0; i < 4 * (end - begin); ++i) {
      cells.push_back(
          static_cast<uint32_t>(std::ranges::lower_bound(centres, centre(i)) - centres.begin()));
    }
  }
};

// The most recent rows of something that is made from the top down.
template <class T>
class Ring {
 public:
  Ring(Buffer<T>& storage, size_t rows, size_t stride) : rows_(rows), stride_(stride) {
    storage.reset(simd::kRowMargin + rows * stride);
    data_ = storage.data() + simd::kRowMargin;
  }

  T* operator[](size_t y) const { return data_ + y % rows_ * stride_; }

  // Calls `make(y)` for the rows from `first` to `last` that have not been made yet.
  template <class Make>
  void fill(int first, int last, const Make& make) {
    for (next_ = std::max(next_, first); next_ <= last; ++next_) make(next_);
  }

 private:
  T* data_;
  size_t rows_;
  size_t stride_;
  int next_ = 0;
};

// The eight direction planes of the blurred image, a row at a time.
class VoteStream {
 public:
  VoteStream(Rows grey, double sigma, size_t rows)
      : grey_(grey),
        height_(static_cast<int>(grey.count)),
        stride_(round_up(grey.dims, 16)),
        blur_(sigma),
        levels_(storage().levels, 2 * Blur::kMostRadius + 1, level_stride()),
        blurred_(storage().blurred, 3, level_stride()),
        scratch_(storage().scratch, 1, level_stride()),
        votes_(storage().votes, rows, 8 * stride_) {}

  size_t stride() const { return stride_; }

  // Valid until rows further down push it out of the ring.
  const float* row(int y) {
    votes_.fill(y, y, [&](int at) { vote(at); });
    return votes_[y];
  }

 private:
  struct Storage {
    Buffer<Level> levels, blurred, scratch;
    Buffer<float> votes;
  };

  static Storage& storage() {
    thread_local auto& own = per_thread<Storage>();
    return own;
  }

  size_t level_stride() const { return round_up(grey_.dims, simd::kRowMargin) + simd::kRowMargin; }

  void blur(int y) {
    const int radius = blur_.radius();
    levels_.fill(y - radius, std::min(height_ - 1, y + radius), [&](int at) {
      std::transform(grey_.bytes(at), grey_.bytes(at + 1), levels_[at], [](uint8_t value) {
        return static_cast<Level>(value * simd::kLevelsPerGrey);
      });
    });
    const Level* rows[2 * Blur::kMostRadius + 1];
    for (int k = -radius; k <= radius; ++k) rows[k + radius] = levels_[reflect(y + k, height_)];
    Level* out = blurred_[y];
    simd::blur_row(rows, blur_.weights(), grey_.dims, scratch_[0], out);
    out[-1] = out[0];
    out[grey_.dims] = out[grey_.dims - 1];
  }

  void vote(int y) {
    const int above = std::max(0, y - 1);
    const int below = std::min(height_ - 1, y + 1);
    blurred_.fill(above, below, [&](int at) { blur(at); });
    simd::vote_directions(blurred_[above], blurred_[y], blurred_[below], grey_.dims, stride_,
                          votes_[y]);
  }

  Rows grey_;
  int height_;
  size_t stride_;
  Blur blur_;
  Ring<Level> levels_, blurred_, scratch_;
  Ring<float> votes_;
};

// Some rows of the patches of one size, whose features begin at `offset`.
struct Strip {
  size_t patch;
  size_t begin;
  size_t end;
  size_t offset;
};

void describe_strip(Rows grey, const Strip& strip, const DenseOptions& options,
                    Features& features) {
  const auto [patch, begin, end, offset] = strip;
  const size_t columns = patches_along(grey.dims, patch, options.step);
  const double bin = static_cast<double>(patch) / 4;
  const Axis across(0, columns, patch, options.step);
  const Axis down(begin, end, patch, options.step);
  const TriangleFilter wide(across.centres, bin, grey.dims);
  const TriangleFilter tall(down.centres, bin, grey.count);

  VoteStream votes(grey, std::max(bin / 6, 0.5), tall.taps);
  thread_local auto& cell_storage = per_thread<Buffer<float>>();
  thread_local auto& planes = per_thread<Buffer<float>>();
  Ring<float> cells(cell_storage, std::min(down.centres.size(), 4 * (patch / options.step + 2)),
                    8 * across.centres.size());
  planes.reset(16 * votes.stride());
  std::vector<const float*> rows(tall.taps);
  const auto make_cells = [&](int row) {
    for (size_t tap = 0; tap < tall.taps; ++tap)
      rows[tap] = votes.row(static_cast<int>(tall.first[row] + tap));
    simd::sum_rows(rows, &tall.weights[row * tall.taps], 8 * votes.stride(), planes.data());
    simd::sum_columns(planes.data(), votes.stride(), wide.first, wide.weights.data(), wide.taps,
                      &planes[8 * votes.stride()], cells[row]);
  };

  std::vector<float> contrasts(columns);
  const auto middle = [&](size_t index) {
    return static_cast<float>(index * options.step) + static_cast<float>(patch - 1) / 2;
  };
  for (size_t row = begin; row < end; ++row) {
    if (row % 32 == 31) checkpoint();
    const uint32_t* own = &down.cells[4 * (row - begin)];
    cells.fill(0, static_cast<int>(own[3]), make_cells);
    const float* four[4] = {cells[own[0]], cells[own[1]], cells[own[2]], cells[own[3]]};
    const size_t first = offset + (row - begin) * columns;
    simd::describe_cells(four, across.cells, options.least_contrast * kContrastUnit, options.root,
                         features.descriptors.bytes(first), contrasts.data());
    for (size_t i = 0; i < columns; ++i) {
      features.keypoints[first + i] = {middle(i), middle(row), static_cast<float>(patch), 0,
                                       contrasts[i] / kContrastUnit};
    }
  }
}

}  // namespace

Features dense_sift(Rows grey, const DenseOptions& options) {
  // No descriptor depends on how the rows are cut into strips.
  const size_t pieces =
      divide_up(spare_threads() + 1, std::max<size_t>(1, options.patch_sizes.size()));
  std::vector<Strip> strips;
  size_t count = 0;
  for (const size_t patch : options.patch_sizes) {
    require(patch >= 4, "a patch is at least 4 pixels wide");
    const size_t columns = patches_along(grey.dims, patch, options.step);
    const size_t rows = columns == 0 ? 0 : patches_along(grey.count, patch, options.step);
    const size_t height = std::max(divide_up(rows, pieces), divide_up(4 * patch, options.step));
    for (size_t row = 0; row < rows; row += height) {
      strips.push_back({patch, row, std::min(rows, row + height), count + row * columns});
    }
    count += rows * columns;
  }
  require(count <= kMostDescriptors,
          "that would be over 16 million descriptors; raise step or lower maxPixels");
  Features features{std::vector<Keypoint>(count), Matrix(Element::kByte, count, kDescriptorDims),
                    grey.dims, grey.count};
  parallel_for(strips.size(),
               [&](size_t i) { describe_strip(grey, strips[i], options, features); });
  return features;
}

}  // namespace vw
