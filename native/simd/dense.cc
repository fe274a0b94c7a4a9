#include "simd/dense.h"

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/dense.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "simd/gradients-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {

constexpr ScalableTag<float> d;
constexpr CappedTag<float, 8> d8;
constexpr size_t kLanes = MaxLanes(d);
using V = Vec<decltype(d)>;

void VoteDirections(const Level* above, const Level* row, const Level* below, size_t width,
                    size_t stride, float* planes) {
  for (size_t x = 0; x < width; x += kLanes) {
    const V right = LevelDifference(d, row + x + 1, row + x - 1);
    const V up = LevelDifference(d, above + x, below + x);
    const V length = IfThenElseZero(FirstN(d, width - x), Length(right, up));
    const V direction = Mul(Direction(d, right, up), Set(d, 8.0f));
    VW_EACH(bin, 8) {
      Store(Mul(length, BinShare(d, direction, Set(d, static_cast<float>(bin)))), d,
            planes + bin * stride + x);
    }
  }
}

void SumRows(std::span<const float* const> rows, const float* weights, size_t count, float* out) {
  for (size_t x = 0; x < count; x += 4 * kLanes) {
    V sums[4] = {Zero(d), Zero(d), Zero(d), Zero(d)};
    for (size_t row = 0; row < rows.size(); ++row) {
      VW_EACH(v, 4)
      sums[v] = MulAdd(Load(d, rows[row] + x + v * kLanes), Set(d, weights[row]), sums[v]);
    }
    VW_EACH(v, 4) Store(sums[v], d, out + x + v * kLanes);
  }
}

void SumColumns(const float* planes, size_t stride, std::span<const size_t> first,
                const float* weights, size_t taps, float* scratch, float* cells) {
  // Pairs of planes are zipped, and the four results interleaved as 64-bit lanes.
  const Repartition<double, decltype(d)> pairs;
  for (size_t x = 0; x < stride; x += kLanes) {
    Vec<decltype(pairs)> low[4], high[4];
    VW_EACH(i, 4) {
      const V even = Load(d, planes + 2 * i * stride + x);
      const V odd = Load(d, planes + (2 * i + 1) * stride + x);
      low[i] = BitCast(pairs, InterleaveWholeLower(d, even, odd));
      high[i] = BitCast(pairs, InterleaveWholeUpper(d, even, odd));
    }
    StoreInterleaved4(low[0], low[1], low[2], low[3], pairs,
                      reinterpret_cast<double*>(scratch + 8 * x));
    StoreInterleaved4(high[0], high[1], high[2], high[3], pairs,
                      reinterpret_cast<double*>(scratch + 8 * x + 4 * kLanes));
  }
  asm volatile("" ::: "memory");  // What was stored as doubles is read as floats.
  for (size_t cell = 0; cell < first.size(); ++cell, weights += taps) {
    for (size_t bin = 0; bin < 8; bin += Lanes(d8)) {
      const float* column = scratch + 8 * first[cell] + bin;
      auto sum = Zero(d8);
      for (size_t tap = 0; tap < taps; ++tap)
        sum = MulAdd(Load(d8, column + 8 * tap), Set(d8, weights[tap]), sum);
      Store(sum, d8, cells + 8 * cell + bin);
    }
  }
}

void DescribeCells(const float* const* rows, std::span<const uint32_t> columns, float faint,
                   bool root, uint8_t* descriptors, float* contrasts) {
  // The Gaussian window of SIFT, at the centre of each cell.
  constexpr float kWindow[4] = {0.755f, 0.969f, 0.969f, 0.755f};
  for (size_t patch = 0; patch < columns.size() / 4; ++patch) {
    HWY_ALIGN float bins[128];
    VW_EACH(i, 128 / kLanes) {
      const size_t cell = i * kLanes / 8;
      const auto part = [&](size_t at) HWY_ATTR {
        const float* source = rows[at / 4] + 8 * columns[4 * patch + at % 4] + i * kLanes % 8;
        return Mul(Load(d8, source), Set(d8, kWindow[at / 4] * kWindow[at % 4]));
      };
#if HWY_MAX_BYTES > 32
      Store(Combine(d, part(cell + 1), part(cell)), d, bins + i * kLanes);
#else
      Store(part(cell), d, bins + i * kLanes);
#endif
    }
    contrasts[patch] = FinishDescriptor(bins, faint, root, descriptors + 128 * patch);
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

void vote_directions(const Level* above, const Level* row, const Level* below, size_t width,
                     size_t stride, float* planes) {
  VW_DISPATCH(VoteDirections, above, row, below, width, stride, planes);
}

void sum_rows(std::span<const float* const> rows, const float* weights, size_t count, float* out) {
  VW_DISPATCH(SumRows, rows, weights, count, out);
}

void sum_columns(const float* planes, size_t stride, std::span<const size_t> first,
                 const float* weights, size_t taps, float* scratch, float* cells) {
  VW_DISPATCH(SumColumns, planes, stride, first, weights, taps, scratch, cells);
}

void describe_cells(const float* const* rows, std::span<const uint32_t> columns, float faint,
                    bool root, uint8_t* descriptors, float* contrasts) {
  VW_DISPATCH(DescribeCells, rows, columns, faint, root, descriptors, contrasts);
}

}  // namespace vw::simd
#endif
