#include "simd/scale_space.h"

#include "runtime/reflect.h"
#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/scale_space.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<Level> d;
constexpr ScalableTag<int16_t> di;
constexpr size_t kLanes = MaxLanes(d);

void DoubleRow(const uint8_t* near, const uint8_t* far, size_t width, Level* scratch, Level* out) {
  const Rebind<uint8_t, decltype(d)> d8;
  constexpr Level kSixteenth = kLevelsPerGrey / 16;
  for (size_t x = 0; x < width; x += kLanes) {
    const auto a = PromoteTo(d, LoadN(d8, near + x, width - x));
    const auto b = PromoteTo(d, LoadN(d8, far + x, width - x));
    Store(MulAdd(a, Set(d, 3 * kSixteenth), Mul(b, Set(d, kSixteenth))), d, scratch + x);
  }
  scratch[-1] = scratch[0];
  scratch[width] = scratch[width - 1];
  for (size_t x = 0; x < width; x += kLanes) {
    const auto centre = Mul(Load(d, scratch + x), Set(d, 3));
    StoreInterleaved2(Add(centre, LoadU(d, scratch + x - 1)),
                      Add(centre, LoadU(d, scratch + x + 1)), d, out + 2 * x);
  }
}

void HalveRow(const Level* row, size_t width, Level* out) {
  for (size_t x = 0; x < width; x += kLanes) {
    Store(ConcatEven(d, Load(d, row + 2 * x + kLanes), Load(d, row + 2 * x)), d, out + x);
  }
}

// Sums are kept at twice the level, which halves the error of the truncating products.
template <size_t kVectors, class Tap>
HWY_INLINE void BlurVectors(const Tap& tap, std::span<const uint16_t> weights, size_t x,
                            Level* HWY_RESTRICT out) {
  Vec<decltype(d)> sums[kVectors];
  for (size_t v = 0; v < kVectors; ++v) {
    const auto centre = LoadU(d, tap(0) + x + v * kLanes);
    sums[v] = MulHigh(Add(centre, centre), Set(d, weights[0]));
  }
  for (int k = 1; k < static_cast<int>(weights.size()); ++k) {
    const Level* before = tap(-k) + x;
    const Level* after = tap(k) + x;
    const auto weight = Set(d, weights[k]);
    for (size_t v = 0; v < kVectors; ++v) {
      const auto pair = Add(LoadU(d, before + v * kLanes), LoadU(d, after + v * kLanes));
      sums[v] = Add(sums[v], MulHigh(pair, weight));
      VW_KEEP_ONE_COPY(sums[v]);
    }
  }
  // Each product has lost half a unit on average.
  const auto lost = Set(d, static_cast<Level>((weights.size() + 1) / 2));
  for (size_t v = 0; v < kVectors; ++v) {
    Store(ShiftRight<1>(SaturatedAdd(sums[v], lost)), d, out + x + v * kLanes);
  }
}

// Calls `blur(vectors, x)` along a row.
template <class Blur>
HWY_INLINE void AlongRow(size_t width, const Blur& blur) {
  size_t x = 0;
  for (; x + 8 * kLanes <= width; x += 8 * kLanes) blur(hwy::SizeTag<8>(), x);
  for (; x < width; x += 2 * kLanes) blur(hwy::SizeTag<2>(), x);
}

void BlurRows(const Level* const* rows, std::span<const uint16_t> weights, size_t width,
              Level* const* scratch, std::span<Level* const> out) {
  const int radius = static_cast<int>(weights.size()) - 1;
  const int size = static_cast<int>(width);
  // A stretch of the source comes into the first-level cache once, and serves all the rows.
  AlongRow(width, [&]<size_t kVectors>(hwy::SizeTag<kVectors>, size_t x) HWY_ATTR {
    for (size_t i = 0; i < out.size(); ++i) {
      const Level* const* const middle = rows + radius + i;
      BlurVectors<kVectors>([&](int k) { return middle[k]; }, weights, x, scratch[i]);
    }
  });
  for (size_t i = 0; i < out.size(); ++i) {
    Level* const row = scratch[i];
    for (int k = 1; k <= radius; ++k) {
      row[-k] = row[reflect(-k, size)];
      row[size - 1 + k] = row[reflect(size - 1 + k, size)];
    }
  }
  for (size_t i = 0; i < out.size(); ++i) {
    AlongRow(width,
             [&, row = scratch[i]]<size_t kVectors>(hwy::SizeTag<kVectors>, size_t x) HWY_ATTR {
               BlurVectors<kVectors>([&](int k) { return row + k; }, weights, x, out[i]);
             });
  }
}

void SubtractLevels(const Level* upper, const Level* lower, size_t width, int16_t* out) {
  for (size_t x = 0; x < width; x += kLanes) {
    Store(BitCast(di, Sub(Load(d, upper + x), Load(d, lower + x))), di, out + x);
  }
}

void FindExtrema(const int16_t* const* rows, size_t begin, size_t end, int16_t threshold,
                 std::vector<int>& found) {
  using V = Vec<decltype(di)>;
  for (size_t x = 0; x < end; x += kLanes) {
    const V value = Load(di, rows[4] + x);
    // Flipping the bits of negative values and their neighbours turns minima into maxima.
    const V flip = BroadcastSignBit(value);
    const V size = Xor(value, flip);
    const auto at = [&](int row, int dx)
                        HWY_ATTR { return Xor(LoadU(di, rows[row] + x + dx), flip); };
    const auto across = [&](int row)
                            HWY_ATTR { return Max(at(row, 0), Max(at(row, -1), at(row, 1))); };

    // The tests within the layer reject nearly every vector, so one branch follows them all.
    const V earlier = Max(Max(across(3), at(4, -1)), Max(at(1, 0), Set(di, threshold)));
    const V later = Max(Max(across(5), at(4, 1)), at(7, 0));
    auto extreme = And(Gt(size, earlier), Ge(size, later));
    if (HWY_LIKELY(AllFalse(di, extreme))) continue;

    extreme = And(extreme, Gt(size, Max(across(0), Max(across(1), across(2)))));
    extreme = And(extreme, Ge(size, Max(across(6), Max(across(7), across(8)))));
    for (uint64_t bits = BitsFromMask(di, extreme); bits != 0; bits &= bits - 1) {
      const size_t column = x + hwy::Num0BitsBelowLS1Bit_Nonzero64(bits);
      if (column >= begin && column < end) found.push_back(static_cast<int>(column));
    }
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

void double_row(const uint8_t* near, const uint8_t* far, size_t width, Level* scratch, Level* out) {
  VW_DISPATCH(DoubleRow, near, far, width, scratch, out);
}

void halve_row(const Level* row, size_t width, Level* out) {
  VW_DISPATCH(HalveRow, row, width, out);
}

void blur_rows(const Level* const* rows, std::span<const uint16_t> weights, size_t width,
               Level* const* scratch, std::span<Level* const> out) {
  VW_DISPATCH(BlurRows, rows, weights, width, scratch, out);
}

void subtract_levels(const Level* upper, const Level* lower, size_t width, int16_t* out) {
  VW_DISPATCH(SubtractLevels, upper, lower, width, out);
}

void find_extrema(const int16_t* const* rows, size_t begin, size_t end, int16_t threshold,
                  std::vector<int>& found) {
  VW_DISPATCH(FindExtrema, rows, begin, end, threshold, found);
}

}  // namespace vw::simd
#endif
