#include "simd/linear.h"

#include <algorithm>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/linear.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<float> d;
constexpr size_t kLanes = MaxLanes(d);
using V = Vec<decltype(d)>;

// Folds pairs of values into four independent sums with `step(a, b, sum)`.
template <class A, class B, class Step>
HWY_INLINE float Fold(const A* a, const B* b, size_t count, const Step& step) {
  V sums[4] = {Zero(d), Zero(d), Zero(d), Zero(d)};
  size_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    for (size_t v = 0; v < 4; ++v) {
      const size_t at = i + v * kLanes;
      sums[v] = step(LoadFloats(a + at, kLanes), LoadFloats(b + at, kLanes), sums[v]);
    }
  }
  for (; i < count; i += kLanes) {
    sums[0] = step(LoadFloats(a + i, count - i), LoadFloats(b + i, count - i), sums[0]);
  }
  return ReduceSum(d, Add(Add(sums[0], sums[1]), Add(sums[2], sums[3])));
}

template <class T>
float Dot(const T* a, const float* b, size_t count) {
  return Fold(a, b, count, [](V x, V y, V sum) HWY_ATTR { return MulAdd(x, y, sum); });
}

void PreciseProducts(const float* vector, const Rows& rows, double* out) {
  const ScalableTag<double> wide;
  const Rebind<float, decltype(wide)> half;
  constexpr size_t kRows = 8;
  for (size_t first = 0; first < rows.count; first += kRows) {
    const float* others[kRows];
    Vec<decltype(wide)> sums[kRows];
    VW_EACH(r, kRows) others[r] = rows.floats(std::min(first + r, rows.count - 1));
    VW_EACH(r, kRows) sums[r] = Zero(wide);
    size_t i = 0;
    for (; i + Lanes(wide) <= rows.dims; i += Lanes(wide)) {
      const auto own = PromoteTo(wide, LoadU(half, vector + i));
      VW_EACH(r, kRows) sums[r] = MulAdd(own, PromoteTo(wide, LoadU(half, others[r] + i)), sums[r]);
    }
    VW_EACH(r, kRows) {
      double total = ReduceSum(wide, sums[r]);
      for (size_t j = i; j < rows.dims; ++j) total += double{vector[j]} * others[r][j];
      if (first + r < rows.count) out[first + r] = total;
    }
  }
}

template <class T>
void AddScaled(const T* x, float scale, size_t count, float* y) {
  for (size_t i = 0; i < count; i += kLanes) {
    const size_t rest = count - i;
    StoreFloats(MulAdd(LoadFloats(x + i, rest), Set(d, scale), LoadFloats(y + i, rest)), y + i,
                rest);
  }
}

HWY_INLINE float ByteDistance(const uint8_t* a, const uint8_t* b, size_t count) {
  const ScalableTag<int16_t> d16;
  const ScalableTag<int32_t> d32;
  const Rebind<uint8_t, decltype(d16)> d8;
  auto sum = Zero(d32);
  size_t i = 0;
  for (; i + Lanes(d16) <= count; i += Lanes(d16)) {
    const auto gap = Sub(PromoteTo(d16, LoadU(d8, a + i)), PromoteTo(d16, LoadU(d8, b + i)));
    sum = Add(sum, WidenMulPairwiseAdd(d32, gap, gap));
  }
  const RebindToUnsigned<decltype(d32)> du;
  uint32_t total = ReduceSum(du, BitCast(du, sum));
  for (; i < count; ++i) total += static_cast<uint32_t>((a[i] - b[i]) * (a[i] - b[i]));
  return static_cast<float>(total);
}

HWY_INLINE float Distance(const Rows& a, size_t i, const Rows& b, size_t j) {
  const auto step = [](V x, V y, V sum) HWY_ATTR { return MulAdd(Sub(x, y), Sub(x, y), sum); };
  if (a.is_bytes()) {
    return b.is_bytes() ? ByteDistance(a.bytes(i), b.bytes(j), a.dims)
                        : Fold(a.bytes(i), b.floats(j), a.dims, step);
  }
  return b.is_bytes() ? Fold(a.floats(i), b.bytes(j), a.dims, step)
                      : Fold(a.floats(i), b.floats(j), a.dims, step);
}

float SquaredDistance(const Rows& a, size_t i, const Rows& b, size_t j) {
  return Distance(a, i, b, j);
}

void SquaredDistances(const Rows& given_a, const Rows& given_b, std::span<const RowPair> pairs,
                      float* out) {
  const Rows a = given_a, b = given_b;
  for (const RowPair& pair : pairs) *out++ = Distance(a, pair.a, b, pair.b);
}

void NearerDistances(const Rows& given_a, size_t i, const Rows& given_b, const float* limits,
                     float* out) {
  const Rows a = given_a, b = given_b;
  for (size_t j = 0; j < b.count; ++j) out[j] = std::min(limits[j], Distance(a, i, b, j));
}

void SubtractRows(const Rows& a, size_t i, const Rows& b, size_t j, float* out) {
  const auto subtract = [out, first = a.bytes(i), count = a.dims](const auto* second) HWY_ATTR {
    for (size_t x = 0; x < count; x += kLanes) {
      StoreFloats(Sub(LoadFloats(first + x, count - x), LoadFloats(second + x, count - x)), out + x,
                  count - x);
    }
  };
  b.is_bytes() ? subtract(b.bytes(j)) : subtract(b.floats(j));
}

template <class T>
HWY_INLINE void AddValues(const T* HWY_RESTRICT values, size_t count, double sign,
                          double* HWY_RESTRICT sums) {
  const ScalableTag<double> d64;
  const Half<decltype(d)> half;
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const V v = LoadFloats(values + i, kLanes);
    double* upper = sums + i + kLanes / 2;
    StoreU(MulAdd(PromoteTo(d64, LowerHalf(half, v)), Set(d64, sign), LoadU(d64, sums + i)), d64,
           sums + i);
    StoreU(MulAdd(PromoteTo(d64, UpperHalf(half, v)), Set(d64, sign), LoadU(d64, upper)), d64,
           upper);
  }
  for (; i < count; ++i) sums[i] += sign * values[i];
}

void AddRow(const Rows& rows, size_t i, double sign, double* sums) {
  if (rows.is_bytes()) {
    AddValues(rows.bytes(i), rows.dims, sign, sums);
  } else {
    AddValues(rows.floats(i), rows.dims, sign, sums);
  }
}

bool AllWithin(const float* values, size_t count, float limit) {
  auto within = FirstN(d, kLanes);
  for (size_t i = 0; i < count; i += kLanes) {
    within = And(within, Le(Abs(LoadFloats(values + i, count - i)), Set(d, limit)));
  }
  return AllTrue(d, within);
}

// A tile of the product fills the registers, and a panel of b the first-level cache.
constexpr size_t kTileRows = 6;
constexpr size_t kTileVectors = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr size_t kPanelDepth = 128;

template <size_t kRows, size_t kVectors>
HWY_INLINE void MultiplyTile(Strided a, const float* HWY_RESTRICT panel, size_t depth,
                             size_t columns, float* HWY_RESTRICT out, size_t out_step) {
  V sums[kRows][kVectors];
  VW_EACH(r, kRows) VW_EACH(v, kVectors) sums[r][v] = Zero(d);
  for (size_t k = 0; k < depth; ++k, panel += kVectors * kLanes) {
    VW_EACH(r, kRows) {
      const V factor = Set(d, a.data[r * a.row_step + k * a.column_step]);
      VW_EACH(v, kVectors) sums[r][v] = MulAdd(factor, Load(d, panel + v * kLanes), sums[r][v]);
    }
  }
  VW_EACH(r, kRows) VW_EACH(v, kVectors) {
    float* at = out + r * out_step + v * kLanes;
    const size_t count = v + 1 < kVectors ? kLanes : columns - v * kLanes;
    StoreFloats(Add(LoadFloats(at, count), sums[r][v]), at, count);
  }
}

// Handles `shape.columns` of at most kVectors vectors, and a depth of at most kPanelDepth.
template <size_t kVectors>
HWY_NOINLINE void MultiplyPanel(Strided a, Strided b, ProductShape shape, float* out,
                                size_t out_step) {
  if constexpr (kVectors > 1) {
    if (shape.columns <= (kVectors - 1) * kLanes) {
      return MultiplyPanel<kVectors - 1>(a, b, shape, out, out_step);
    }
  }
  constexpr size_t kWidth = kVectors * kLanes;
  HWY_ALIGN float panel[kPanelDepth * kWidth];
  for (size_t k = 0; k < shape.depth; ++k) {
    const float* source = b.data + k * b.row_step;
    if (b.column_step == 1) {
      VW_EACH(v, kVectors) {
        Store(LoadFloats(source + v * kLanes, shape.columns - v * kLanes), d,
              panel + k * kWidth + v * kLanes);
      }
    } else {
      for (size_t j = 0; j < kWidth; ++j) {
        panel[k * kWidth + j] = j < shape.columns ? source[j * b.column_step] : 0;
      }
    }
  }
  size_t row = 0;
  const auto from = [&](size_t first) {
    return Strided{a.data + first * a.row_step, a.row_step, a.column_step};
  };
  for (; row + kTileRows <= shape.rows; row += kTileRows) {
    MultiplyTile<kTileRows, kVectors>(from(row), panel, shape.depth, shape.columns,
                                      out + row * out_step, out_step);
  }
  for (; row < shape.rows; ++row) {
    MultiplyTile<1, kVectors>(from(row), panel, shape.depth, shape.columns, out + row * out_step,
                              out_step);
  }
}

void MultiplyAdd(Strided a, Strided b, ProductShape shape, float* out, size_t out_step) {
  constexpr size_t kWidth = kTileVectors * kLanes;
  for (size_t k = 0; k < shape.depth; k += kPanelDepth) {
    for (size_t j = 0; j < shape.columns; j += kWidth) {
      MultiplyPanel<kTileVectors>(
          {a.data + k * a.column_step, a.row_step, a.column_step},
          {b.data + k * b.row_step + j * b.column_step, b.row_step, b.column_step},
          {shape.rows, std::min(kPanelDepth, shape.depth - k), std::min(kWidth, shape.columns - j)},
          out + j, out_step);
    }
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

float dot(const float* a, const float* b, size_t count) {
  VW_DISPATCH(Dot<float>, a, b, count);
}

float dot(const int8_t* a, const float* b, size_t count) {
  VW_DISPATCH(Dot<int8_t>, a, b, count);
}

void add_scaled(const float* x, float scale, size_t count, float* y) {
  VW_DISPATCH(AddScaled<float>, x, scale, count, y);
}

void add_scaled(const int8_t* x, float scale, size_t count, float* y) {
  VW_DISPATCH(AddScaled<int8_t>, x, scale, count, y);
}

void add_scaled(const uint8_t* x, float scale, size_t count, float* y) {
  VW_DISPATCH(AddScaled<uint8_t>, x, scale, count, y);
}

void precise_products(const float* vector, const Rows& rows, double* out) {
  VW_DISPATCH(PreciseProducts, vector, rows, out);
}

void squared_distances(const Rows& a, const Rows& b, std::span<const RowPair> pairs, float* out) {
  VW_DISPATCH(SquaredDistances, a, b, pairs, out);
}

float squared_distance(const Rows& a, size_t i, const Rows& b, size_t j) {
  VW_DISPATCH(SquaredDistance, a, i, b, j);
}

void nearer_distances(const Rows& a, size_t i, const Rows& b, const float* limits, float* out) {
  VW_DISPATCH(NearerDistances, a, i, b, limits, out);
}

void subtract_rows(const Rows& a, size_t i, const Rows& b, size_t j, float* out) {
  VW_DISPATCH(SubtractRows, a, i, b, j, out);
}

void add_row(const Rows& rows, size_t i, double sign, double* sums) {
  VW_DISPATCH(AddRow, rows, i, sign, sums);
}

bool all_within(const float* values, size_t count, float limit) {
  VW_DISPATCH(AllWithin, values, count, limit);
}

void multiply_add(Strided a, Strided b, ProductShape shape, float* out, size_t out_step) {
  VW_DISPATCH(MultiplyAdd, a, b, shape, out, out_step);
}

}  // namespace vw::simd
#endif
