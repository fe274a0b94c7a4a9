#include "features/scale_space.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "image/filters.h"
#include "runtime/per_thread.h"
#include "runtime/reflect.h"

namespace vw {
namespace {

// The blur that leads to `layer` from the one before it.
const Blur& blur_into(int layer) {
  static const std::array<Blur, kLayers> blurs = [] {
    std::array<Blur, kLayers> made;
    double before = 1;  // A photo is taken to have a blur of half a pixel, which doubling doubles.
    for (int i = 0; i < kLayers; ++i) {
      const double sigma = kBaseSigma * std::exp2(static_cast<double>(i) / kScales);
      made[i] = Blur(std::sqrt(sigma * sigma - before * before));
      before = sigma;
    }
    return made;
  }();
  return blurs[layer];
}

}  // namespace

std::vector<Octave> plan_octaves(Rows grey, int smallest, Buffer<Level>& storage) {
  std::vector<Octave> octaves;
  size_t total = simd::kRowMargin;
  for (int width = 2 * static_cast<int>(grey.dims), height = 2 * static_cast<int>(grey.count);
       std::min(width, height) >= smallest; width /= 2, height /= 2) {
    // An odd number of cache lines keeps the rows of a column out of each other's cache sets.
    const size_t stride = round_up(width, simd::kRowMargin) + simd::kRowMargin * 3 / 2;
    octaves.push_back({width, height, stride, nullptr});
    total += stride * height * kScales;
  }
  storage.reset(total);
  Level* next = storage.data() + simd::kRowMargin;
  for (Octave& octave : octaves) {
    octave.kept = next;
    next += octave.stride * octave.height * kScales;
  }
  return octaves;
}

LayerStream::LayerStream(Rows grey, const Octave* previous, const Octave& octave, int begin,
                         int end)
    : grey_(grey), previous_(previous), octave_(octave), begin_(begin), end_(end) {
  thread_local auto& storage = per_thread<Buffer<Level>>();
  const int rows = std::reduce(kRingRows.begin(), kRingRows.end(), kRowsAtOnce);
  storage.reset(simd::kRowMargin + rows * octave.stride);
  Level* next = storage.data() + simd::kRowMargin;
  for (Level*& row : scratch_) row = std::exchange(next, next + octave.stride);
  for (size_t i = 0; i < rings_.size(); ++i)
    rings_[i] = std::exchange(next, next + kRingRows[i] * octave.stride);

  int first = begin - kReach;
  for (int layer = kLayers - 1; layer >= kDoubled; --layer) {
    next_row_[layer - kDoubled] = std::max(0, first);
    if (layer >= 0) first -= blur_into(layer).radius();
  }
}

void LayerStream::advance_to(int y) {
  if (next_row_.back() <= y + kReach) produce_through(kLayers - 1, y + kReach + kRowsAtOnce - 1);
}

Level* LayerStream::locate(int layer, int y) const {
  if (layer >= 1 && layer <= kScales && y >= begin_ && y < end_) return octave_.row(layer, y);
  return rings_[layer - kDoubled] + (y & (kRingRows[layer - kDoubled] - 1)) * octave_.stride;
}

void LayerStream::produce_through(int layer, int last) {
  last = std::min(last, octave_.height - 1);
  for (int& y = next_row_[layer - kDoubled]; y <= last;) {
    if (layer == kDoubled) {
      const int near = y / 2;
      const int far = std::clamp(y % 2 == 0 ? near - 1 : near + 1, 0, octave_.height / 2 - 1);
      simd::double_row(grey_.bytes(near), grey_.bytes(far), grey_.dims, scratch_[0],
                       locate(layer, y));
      ++y;
    } else if (layer == 0 && previous_ != nullptr) {
      simd::halve_row(previous_->row(kScales, 2 * y), octave_.width, locate(layer, y));
      ++y;
    } else {
      const Blur& blur = blur_into(layer);
      const int count = std::min(kRowsAtOnce, last + 1 - y);
      produce_through(layer - 1, y + count - 1 + blur.radius());
      std::array<const Level*, 2 * Blur::kMostRadius + kRowsAtOnce> rows;
      for (int i = 0; i < count + 2 * blur.radius(); ++i)
        rows[i] = locate(layer - 1, reflect(y + i - blur.radius(), octave_.height));
      std::array<Level*, kRowsAtOnce> out;
      for (int i = 0; i < count; ++i) out[i] = locate(layer, y++);
      simd::blur_rows(rows.data(), blur.weights(), octave_.width, scratch_.data(),
                      std::span(out).first(count));
    }
  }
}

}  // namespace vw
