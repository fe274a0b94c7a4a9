#include "simd/patches.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/patches.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "simd/gradients-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {

constexpr ScalableTag<float> d;
constexpr ScalableTag<int32_t> di;
constexpr size_t kLanes = MaxLanes(d);
using V = Vec<decltype(d)>;

// exp(-t) for t ≥ 0, as (1 - t/32)^32: a window needs no more precision.
HWY_INLINE V Falloff(V t) {
  V value = ZeroIfNegative(NegMulAdd(t, Set(d, 1.0f / 32), Set(d, 1.0f)));
  // Values that would become denormal, and slow, are not worth keeping.
  value = IfThenElseZero(Gt(value, Set(d, 0.5f)), value);
  for (int i = 0; i < 5; ++i) value = Mul(value, value);
  return value;
}

void OrientationHistogram(const Patch& patch, float* histogram) {
  constexpr int kMostRadius = 22;
  constexpr size_t kMostSamples = (2 * kMostRadius + 1) * (2 * kMostRadius + 1) + kLanes;
  const float radius = std::min<float>(3.9f * patch.sigma, kMostRadius);
  const V spread = Set(d, 1 / (4.5f * patch.sigma * patch.sigma));

  HWY_ALIGN int32_t bins[kMostSamples];
  HWY_ALIGN float shares[2 * kMostSamples];
  size_t count = 0;
  const int top = std::max(1, static_cast<int>(std::ceil(patch.y - radius)));
  const int bottom = std::min(patch.height - 2, static_cast<int>(patch.y + radius));
  for (int y = top; y <= bottom; ++y) {
    const float dy = static_cast<float>(y) - patch.y;
    const float reach = std::sqrt(std::max(0.0f, radius * radius - dy * dy));
    const int left = std::max(1, static_cast<int>(patch.x - reach + 1));
    const int right = std::min(patch.width - 2, static_cast<int>(patch.x + reach));
    for (int x = left; x <= right; x += kLanes) {
      const Level* at = patch.levels + y * patch.stride + x;
      const V gx = LevelDifference(d, at + 1, at - 1);
      const V gy = LevelDifference(d, at + patch.stride, at - patch.stride);
      const V dx = Add(Iota(d, 0), Set(d, static_cast<float>(x) - patch.x));
      const V weight = Mul(Length(gx, gy), Falloff(Mul(MulAdd(dx, dx, Set(d, dy * dy)), spread)));
      const V position = Mul(Direction(d, gx, gy), Set(d, float{kOrientationBins}));
      const auto bin = ConvertInRangeTo(di, position);
      const V upper = Mul(weight, Sub(position, ConvertTo(d, bin)));
      StoreU(bin, di, bins + count);
      StoreInterleaved2(Sub(weight, upper), upper, d, shares + 2 * count);
      count += std::min<size_t>(kLanes, right + 1 - x);
    }
  }

  // Neighbours tend to share a bin. Separate copies keep their additions from waiting in line.
  constexpr size_t kCopies = 4;
  const FixedTag<float, 2> d2;
  HWY_ALIGN float pairs[kOrientationBins + 1][kCopies][2] = {};
  for (size_t i = 0; i < count; ++i) {
    float* pair = pairs[bins[i]][i % kCopies];
    StoreU(Add(LoadU(d2, pair), LoadU(d2, shares + 2 * i)), d2, pair);
  }
  std::fill_n(histogram, kOrientationBins, 0.0f);
  for (int bin = 0; bin <= kOrientationBins; ++bin) {
    for (const auto& pair : pairs[bin]) {
      histogram[bin % kOrientationBins] += pair[0];
      histogram[(bin + 1) % kOrientationBins] += pair[1];
    }
  }
}

// The descriptor samples a fixed grid in the keypoint's own frame, not every pixel. The layer is
// blurred by sigma, so a step of 3/4 sigma loses little, and the spatial weights are constants.
constexpr int kPerCell = 4;
constexpr int kSide = 5 * kPerCell;  // Four cells, and half a cell of overlap on either side.
constexpr size_t kSamples = kSide * kSide;
static_assert(kSamples % kLanes == 0);

struct Grid {
  HWY_ALIGN float u[kSamples];  // In cells from the centre.
  HWY_ALIGN float v[kSamples];
  float to_previous[kSide];  // The Gaussian window times the share of the cell before the sample.
  float to_next[kSide];
};

Grid MakeGrid() {
  Grid grid;
  for (int i = 0; i < kSide; ++i) {
    const float offset = (static_cast<float>(i) + 0.5f) / kPerCell - 2.5f;
    const float share = (static_cast<float>(i % kPerCell) + 0.5f) / kPerCell;
    const float window = std::exp(-offset * offset / 8);
    grid.to_previous[i] = window * (1 - share);
    grid.to_next[i] = window * share;
    for (int j = 0; j < kSide; ++j) grid.u[j * kSide + i] = grid.v[i * kSide + j] = offset;
  }
  return grid;
}

// The gradient at each grid point, from the 2 × 2 pixels around it.
HWY_INLINE void SampleGradients(const Patch& patch, float angle, const Grid& grid,
                                float* HWY_RESTRICT lengths, float* HWY_RESTRICT directions) {
  const float cosine = std::cos(angle);
  const float sine = std::sin(angle);
  const V along = Set(d, 3 * patch.sigma * cosine);
  const V aside = Set(d, 3 * patch.sigma * sine);
  HWY_ALIGN int32_t offsets[kSamples];
  for (size_t i = 0; i < kSamples; i += kLanes) {
    const V u = Load(d, grid.u + i);
    const V v = Load(d, grid.v + i);
    const V x = MulAdd(u, along, NegMulAdd(v, aside, Set(d, patch.x)));
    const V y = MulAdd(u, aside, MulAdd(v, along, Set(d, patch.y)));
    const auto inside =
        And(And(Ge(x, Zero(d)), Lt(x, Set(d, static_cast<float>(patch.width - 1)))),
            And(Ge(y, Zero(d)), Lt(y, Set(d, static_cast<float>(patch.height - 1)))));
    const auto offset = MulAdd(ConvertInRangeTo(di, y), Set(di, static_cast<int32_t>(patch.stride)),
                               ConvertInRangeTo(di, x));
    Store(IfThenElseZero(RebindMask(di, inside), offset), di, offsets + i);
    Store(IfThenElseZero(inside, Set(d, 1.0f)), d, lengths + i);
  }

  // Plain loads beat the gather instructions of most CPUs.
  HWY_ALIGN int32_t above[kSamples];
  HWY_ALIGN int32_t below[kSamples];
  const Level* first_row = patch.levels;
  const Level* second_row = patch.levels + patch.stride;
  HWY_UNROLL(8)
  for (size_t i = 0; i < kSamples; ++i) {
    std::memcpy(above + i, first_row + offsets[i], sizeof(int32_t));
    std::memcpy(below + i, second_row + offsets[i], sizeof(int32_t));
  }

  const auto low = Set(di, 0xffff);
  for (size_t i = 0; i < kSamples; i += kLanes) {
    const auto a = Load(di, above + i);
    const auto b = Load(di, below + i);
    const auto falling = Sub(ShiftRight<16>(b), And(a, low));
    const auto rising = Sub(ShiftRight<16>(a), And(b, low));
    const V gx = ConvertTo(d, Add(falling, rising));
    const V gy = ConvertTo(d, Sub(falling, rising));
    // Bins run anticlockwise from the keypoint's direction, as OpenCV's do.
    const V forward = MulAdd(gx, Set(d, cosine), Mul(gy, Set(d, sine)));
    const V leftward = MulSub(gx, Set(d, sine), Mul(gy, Set(d, cosine)));
    Store(Mul(Length(gx, gy), Load(d, lengths + i)), d, lengths + i);
    Store(Mul(Direction(d, forward, leftward), Set(d, 8.0f)), d, directions + i);
  }
}

void DescribePatch(const Patch& patch, float angle, bool root, uint8_t* descriptor) {
  static const Grid grid = MakeGrid();
  HWY_ALIGN float lengths[kSamples];
  HWY_ALIGN float directions[kSamples];
  SampleGradients(patch, angle, grid, lengths, directions);

  // Lanes are orientation bins, so nothing is scattered. The first and last rows are discarded.
  const CappedTag<float, 8> d8;
  HWY_ALIGN float cells[6][4][8] = {};
  for (size_t first = 0; first < 8; first += Lanes(d8)) {
    const auto bins = Iota(d8, first);
    for (int row = 0; row < kSide; ++row) {
      Vec<decltype(d8)> sums[4] = {Zero(d8), Zero(d8), Zero(d8), Zero(d8)};
      HWY_UNROLL(20)
      for (int column = 0; column < kSide; ++column) {
        const int i = row * kSide + column;
        const auto vote = Mul(BinShare(d8, Set(d8, directions[i]), bins), Set(d8, lengths[i]));
        const int cell = column / kPerCell;
        if (cell > 0)
          sums[cell - 1] = MulAdd(vote, Set(d8, grid.to_previous[column]), sums[cell - 1]);
        if (cell < 4) sums[cell] = MulAdd(vote, Set(d8, grid.to_next[column]), sums[cell]);
      }
      for (int cell = 0; cell < 4; ++cell) {
        float* previous = cells[row / kPerCell][cell] + first;
        float* next = cells[row / kPerCell + 1][cell] + first;
        Store(MulAdd(sums[cell], Set(d8, grid.to_previous[row]), Load(d8, previous)), d8, previous);
        Store(MulAdd(sums[cell], Set(d8, grid.to_next[row]), Load(d8, next)), d8, next);
      }
    }
  }
  FinishDescriptor(reinterpret_cast<float*>(cells) + 32, 0, root, descriptor);
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

void orientation_histogram(const Patch& patch, float* histogram) {
  VW_DISPATCH(OrientationHistogram, patch, histogram);
}

void describe_patch(const Patch& patch, float angle, bool root, uint8_t* descriptor) {
  VW_DISPATCH(DescribePatch, patch, angle, root, descriptor);
}

}  // namespace vw::simd
#endif
