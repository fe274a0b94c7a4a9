#include "simd/byte_products.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/byte_products.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<float> d;
constexpr ScalableTag<int32_t> d32;
constexpr ScalableTag<int8_t> d8;
constexpr size_t kLanes = MaxLanes(d);
using V = Vec<decltype(d)>;
using V32 = Vec<decltype(d32)>;

// Without an instruction for four products at once, each pair of a group has a sum of 16 bits.
#if HWY_ARCH_X86
constexpr bool kPairwise = HWY_TARGET > HWY_AVX3_DL;
#elif defined(__ARM_FEATURE_DOTPROD)
constexpr bool kPairwise = false;
#else
constexpr bool kPairwise = HWY_TARGET != HWY_NEON_BF16;
#endif
// x86 multiplies unsigned bytes by signed ones. Arm needs both signed, so there points lose 128.
constexpr bool kSignedPoints = !HWY_ARCH_X86;
// Those sums run over this many groups before they are widened.
constexpr size_t kRun = 4;
constexpr size_t kVectors = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr size_t kTileRows = HWY_REGISTERS >= 32 && !(kSignedPoints && kPairwise) ? 6 : 4;
constexpr size_t kWidth = kVectors * kLanes;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

CodeLayout Layout() {
  return {kWidth, kTileRows, kPairwise};
}

constexpr ScalableTag<std::conditional_t<kPairwise, int16_t, int32_t>> d_sums;

template <class Sum>
HWY_INLINE Sum AddProducts(V32 point, Vec<decltype(d8)> centres, Sum sum) {
  const DFromV<Sum> ds;
  const auto unsigned_codes = BitCast(RebindToUnsigned<decltype(d8)>(), point);
  const auto signed_codes = Xor(BitCast(d8, point), Set(d8, -128));
  if constexpr (kSignedPoints && kPairwise) {
    sum = MulAdd(PromoteEvenTo(ds, signed_codes), PromoteEvenTo(ds, centres), sum);
    return MulAdd(PromoteOddTo(ds, signed_codes), PromoteOddTo(ds, centres), sum);
  } else if constexpr (kSignedPoints) {
    return SumOfMulQuadAccumulate(ds, signed_codes, centres, sum);
  } else if constexpr (kPairwise) {
    return Add(sum, SatWidenMulPairwiseAdd(ds, unsigned_codes, centres));
  } else {
    return SumOfMulQuadAccumulate(ds, unsigned_codes, centres, sum);
  }
}

template <class Sum>
HWY_INLINE V32 Widened(Sum sum) {
  if constexpr (kPairwise && kSignedPoints) {
    return SumsOf2(sum);
  } else if constexpr (kPairwise) {
    return WidenMulPairwiseAdd(d32, sum, Set(d_sums, 1));
  } else {
    return sum;
  }
}

// As a float, x86 spreads it while it loads it.
HWY_INLINE V32 GroupOf(const CodedPoint& point, size_t group) {
  float four;
  std::memcpy(&four, point.codes + 4 * group, sizeof(four));
  return BitCast(d32, Set(d, four));
}

// The products of the groups from `first` on, of which there is at least one.
template <size_t kRows>
HWY_INLINE void MultiplyRest(const int8_t* HWY_RESTRICT codes, size_t first, size_t groups,
                             const CodedPoint* points, int32_t* HWY_RESTRICT products) {
  Vec<decltype(d_sums)> sums[kRows][kVectors];
  VW_EACH(r, kRows) VW_EACH(v, kVectors) sums[r][v] = Zero(d_sums);
  size_t group = first;
  do {
    Vec<decltype(d8)> centres[kVectors];
    VW_EACH(v, kVectors) centres[v] = Load(d8, codes + 4 * (group * kWidth + v * kLanes));
    VW_EACH(r, kRows) {
      const V32 point = GroupOf(points[r], group);
      VW_EACH(v, kVectors) sums[r][v] = AddProducts(point, centres[v], sums[r][v]);
      VW_EACH(v, kVectors) VW_KEEP_ONE_COPY(sums[r][v]);
    }
  } while (++group < groups);
  VW_EACH(r, kRows)
  VW_EACH(v, kVectors) Store(Widened(sums[r][v]), d32, products + r * kWidth + v * kLanes);
}

// Sets `products` to those of the run from `first` on, or with `kAdds` adds them.
template <size_t kRows, bool kAdds>
HWY_INLINE void MultiplyRun(const int8_t* HWY_RESTRICT codes, size_t first,
                            const CodedPoint* points, int32_t* HWY_RESTRICT products) {
  Vec<decltype(d8)> centres[kRun][kVectors];
  VW_EACH(g, kRun)
  VW_EACH(v, kVectors) centres[g][v] = Load(d8, codes + 4 * ((first + g) * kWidth + v * kLanes));
  VW_EACH(r, kRows) {
    Vec<decltype(d_sums)> sums[kVectors];
    VW_EACH(v, kVectors) sums[v] = Zero(d_sums);
    VW_EACH(g, kRun) {
      const V32 point = GroupOf(points[r], first + g);
      VW_EACH(v, kVectors) sums[v] = AddProducts(point, centres[g][v], sums[v]);
    }
    VW_EACH(v, kVectors) {
      int32_t* const own = products + r * kWidth + v * kLanes;
      Store(kAdds ? Add(Load(d32, own), Widened(sums[v])) : Widened(sums[v]), d32, own);
    }
    // Rows that the compiler mixes need more registers than there are.
    HWY_FENCE;
  }
}

template <size_t kRows>
HWY_INLINE void MultiplyPanel(const int8_t* codes, size_t groups, const CodedPoint* points,
                              int32_t* products) {
  size_t left = kPairwise ? groups - groups % kRun : 0;
  if (left < groups) {
    MultiplyRest<kRows>(codes, left, groups, points, products);
  } else {
    MultiplyRun<kRows, false>(codes, left -= kRun, points, products);
  }
  for (size_t first = 0; first < left; first += kRun)
    MultiplyRun<kRows, true>(codes, first, points, products);
}

template <size_t kRows>
HWY_NOINLINE void MultiplyRows(const int8_t* codes, size_t groups,
                               std::span<const CodedPoint> points, int32_t* products) {
  if constexpr (kRows > 1) {
    if (points.size() < kRows) return MultiplyRows<kRows - 1>(codes, groups, points, products);
  }
  MultiplyPanel<kRows>(codes, groups, points.data(), products);
}

template <bool kRounded>
HWY_INLINE void BoundPanels(const PanelRange& panels, std::span<const CodedPoint> points,
                            float* HWY_RESTRICT bounds, Least* HWY_RESTRICT least) {
  // Narrow panels are finished several at a time, which spreads the cost of each row's minimum.
  constexpr size_t kPanels = 64 / kWidth;
  HWY_ALIGN int32_t products[kPanels][kTileRows * kWidth];
  V minima[kTileRows];
  V32 columns[kTileRows];  // Of each lane's minimum, as if it were in its panels' first vector.
  VW_EACH(r, kTileRows) minima[r] = Set(d, kInfinity);
  VW_EACH(r, kTileRows) columns[r] = Zero(d32);
  for (size_t first = 0; first < panels.count; first += kPanels) {
    const size_t count = std::min(kPanels, panels.count - first);
    for (size_t i = 0; i < count; ++i)
      MultiplyRows<kTileRows>(panels.codes + (first + i) * panels.groups * 4 * kWidth,
                              panels.groups, points, products[i]);
    for (size_t r = 0; r < points.size(); ++r) {
      const V norm = Set(d, points[r].norm), step = Set(d, points[r].step),
              error = Set(d, points[r].error);
      const float* terms = panels.terms + first * kCentreTerms * kWidth;
      float* own = bounds + (r * panels.count + first) * kWidth;
      V minimum = minima[r];
      for (size_t i = 0; i < count; ++i, terms += kCentreTerms * kWidth, own += kWidth) {
        VW_EACH(v, kVectors) {
          const auto term = [&](CentreTerm which)
                                HWY_ATTR { return Load(d, terms + which * kWidth + v * kLanes); };
          V32 product = Load(d32, products[i] + r * kWidth + v * kLanes);
          V bound = MulAdd(norm, term(kErrorTerm), term(kRounded ? kFloatBiasTerm : kByteBiasTerm));
          V scale = term(kScaleTerm);
          // Rounded points are stored with 128 added, and bytes as they are.
          const V32 correction = BitCast(d32, term(kCodeSumTerm));
          if constexpr (kRounded && !kSignedPoints) product = Add(product, correction);
          if constexpr (!kRounded && kSignedPoints) product = Sub(product, correction);
          if constexpr (kRounded) {
            scale = Mul(scale, step);
            bound = MulAdd(error, term(kNormTerm), bound);
          }
          bound = MulAdd(ConvertTo(d, product), scale, bound);
          Store(bound, d, own + v * kLanes);
          minimum = Min(minimum, bound);
        }
      }
      columns[r] = IfThenElse(RebindMask(d32, Lt(minimum, minima[r])), Iota(d32, first * kWidth),
                              columns[r]);
      minima[r] = minimum;
    }
  }
  const size_t width = panels.count * kWidth;
  for (size_t r = 0; r < points.size(); ++r) {
    const V lowest = MinOfLanes(d, minima[r]);
    const auto first = static_cast<uint32_t>(
        ReduceMax(d32, IfThenElseZero(RebindMask(d32, Eq(minima[r], lowest)), columns[r])));
    const float* const row = bounds + r * width;
    const size_t last = std::min(kPanels * kVectors - 1, (width - 1 - first) / kLanes);
    uint32_t vectors = 1 << last;
    for (size_t v = 0; v < last; ++v)
      vectors |= uint32_t{row[first + v * kLanes] == GetLane(lowest)} << v;
    least[r] = {GetLane(lowest), static_cast<uint32_t>(
                                     first + hwy::Num0BitsBelowLS1Bit_Nonzero32(vectors) * kLanes)};
  }
}

void LowerBounds(const PanelRange& panels, std::span<const CodedPoint> points, bool rounded,
                 float* bounds, Least* least) {
  if (rounded) {
    BoundPanels<true>(panels, points, bounds, least);
  } else {
    BoundPanels<false>(panels, points, bounds, least);
  }
}

// Adds the positions among the kCount from `first` on whose bounds do not exceed the limit.
template <size_t kCount>
HWY_INLINE size_t SelectAmong(const float* bounds, size_t first, V limit, uint32_t* positions,
                              size_t found) {
  uint64_t bits = 0;
  VW_EACH(v, kCount / kLanes) {
    const V bound = Load(d, bounds + first + v * kLanes);
    bits |= BitsFromMask(d, Le(bound, limit)) << (v * kLanes);
  }
  // Mostly there are none, one or two, and which of those is not predictable.
  VW_EACH(taken, 2) {
    positions[found] =
        static_cast<uint32_t>(first + hwy::Num0BitsBelowLS1Bit_Nonzero64(bits | uint64_t{1} << 63));
    found += bits != 0;
    bits &= bits - 1;
  }
  for (; bits != 0; bits &= bits - 1)
    positions[found++] = static_cast<uint32_t>(first + hwy::Num0BitsBelowLS1Bit_Nonzero64(bits));
  return found;
}

size_t SelectBounds(const float* bounds, size_t count, std::span<const float> limits,
                    uint32_t* positions) {
  size_t found = 0;
  for (size_t row = 0; row < limits.size(); ++row) {
    if (limits[row] == -kInfinity) continue;
    const V limit = Set(d, limits[row]);
    const size_t end = (row + 1) * count;
    size_t i = row * count;
    for (; i + 64 <= end; i += 64) found = SelectAmong<64>(bounds, i, limit, positions, found);
    for (; i < end; i += kWidth) found = SelectAmong<kWidth>(bounds, i, limit, positions, found);
  }
  return found;
}

float LimitForRank(const float* bounds, size_t count, float least, size_t rank) {
  V most = Set(d, least);
  for (size_t i = 0; i < count; i += kLanes) {
    const V bound = Load(d, bounds + i);
    most = MaskedMaxOr(most, Lt(bound, Set(d, kInfinity)), most, bound);
  }
  float low = least;
  float high = ReduceMax(d, most);
  for (int step = 0; step < 12; ++step) {
    // The answer usually lies near the low end.
    const float middle = low + (high - low) * (step == 0 ? 0.25f : 0.5f);
    size_t within = 0;
    for (size_t i = 0; i < count; i += kLanes)
      within += CountTrue(d, Le(Load(d, bounds + i), Set(d, middle)));
    (within >= rank ? high : low) = middle;
    if (within >= rank && within <= rank + rank / 8) break;
  }
  return high;
}

// A sum of 16 bits holds bytes times codes as long as the positive codes come to at most 128, and
// the negative ones too. Rounding adds up to a half to each.
float LargestCode(const float* values, const float* origin, size_t count) {
  if (!kPairwise) return 127;
  const FixedTag<float, 4> d4;
  auto peak = Set(d4, 1e-30f);
  auto most = peak;
  for (size_t first = 0; first < count; first += 4 * kRun) {
    auto sizes = Zero(d4);
    auto sum = Zero(d4);
    for (size_t i = first; i < std::min(count, first + 4 * kRun); i += 4) {
      const auto value =
          i + 4 <= count ? Sub(LoadU(d4, values + i), LoadU(d4, origin + i))
                         : Sub(LoadN(d4, values + i, count - i), LoadN(d4, origin + i, count - i));
      peak = Max(peak, Abs(value));
      sizes = Add(sizes, Abs(value));
      sum = Add(sum, value);
    }
    const auto twice = Add(Add(sizes, Reverse2(d4, sizes)), Abs(Add(sum, Reverse2(d4, sum))));
    most = Max(most, Mul(twice, Set(d4, 0.5f)));
  }
  return (128 - kRun) * (ReduceMax(d4, peak) / ReduceMax(d4, most));
}

Rounding RoundToCodes(const float* values, const float* origin, size_t count, float largest,
                      int offset, uint8_t* codes) {
  const auto centred = [&](size_t i) HWY_ATTR {
    return i + kLanes <= count
               ? Sub(LoadU(d, values + i), LoadU(d, origin + i))
               : Sub(LoadN(d, values + i, count - i), LoadN(d, origin + i, count - i));
  };
  V peak = Zero(d);
  for (size_t i = 0; i < count; i += kLanes) peak = Max(peak, Abs(centred(i)));
  const float step = std::max(ReduceMax(d, peak) / largest, 1e-30f);

  const Rebind<uint8_t, decltype(d)> bytes;
  V norm = Zero(d);
  V error = Zero(d);
  for (size_t i = 0; i < count; i += kLanes) {
    const V value = centred(i);
    const V32 code = NearestInt(Mul(value, Set(d, 1 / step)));
    const V lost = NegMulAdd(ConvertTo(d, code), Set(d, step), value);
    norm = MulAdd(value, value, norm);
    error = MulAdd(lost, lost, error);
    const auto stored = BitCast(RebindToUnsigned<decltype(d)>(), Add(code, Set(d32, offset)));
    StoreN(TruncateTo(bytes, stored), bytes, codes + i, count - i);
  }
  return {step, std::sqrt(ReduceSum(d, norm)), std::sqrt(ReduceSum(d, error))};
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

CodeLayout code_layout() {
  VW_DISPATCH(Layout);
}

void lower_bounds(const PanelRange& panels, std::span<const CodedPoint> points, bool rounded,
                  float* bounds, Least* least) {
  VW_DISPATCH(LowerBounds, panels, points, rounded, bounds, least);
}

size_t select_bounds(const float* bounds, size_t count, std::span<const float> limits,
                     uint32_t* positions) {
  VW_DISPATCH(SelectBounds, bounds, count, limits, positions);
}

float limit_for_rank(const float* bounds, size_t count, float least, size_t rank) {
  VW_DISPATCH(LimitForRank, bounds, count, least, rank);
}

float largest_code(const float* values, const float* origin, size_t count) {
  VW_DISPATCH(LargestCode, values, origin, count);
}

Rounding round_to_codes(const float* values, const float* origin, size_t count, float largest,
                        int offset, uint8_t* codes) {
  VW_DISPATCH(RoundToCodes, values, origin, count, largest, offset, codes);
}

}  // namespace vw::simd
#endif
