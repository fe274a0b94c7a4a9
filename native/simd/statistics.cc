#include "simd/statistics.h"

#include <cmath>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/statistics.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {

constexpr ScalableTag<float> d;
constexpr size_t kLanes = MaxLanes(d);

float Softmax(float* logits, size_t count) {
  const size_t whole = count / kLanes * kLanes;
  const size_t rest = count - whole;
  Floats most = LoadNOr(Set(d, logits[0]), d, logits + whole, rest);
  for (size_t i = 0; i < whole; i += kLanes) most = Max(most, LoadU(d, logits + i));
  most = MaxOfLanes(d, most);
  const Floats last = IfThenElseZero(
      FirstN(d, rest), ExpOfNegative(Sub(LoadNOr(most, d, logits + whole, rest), most)));
  Floats total = last;
  for (size_t i = 0; i < whole; i += kLanes) {
    const Floats value = ExpOfNegative(Sub(LoadU(d, logits + i), most));
    StoreU(value, d, logits + i);
    total = Add(total, value);
  }
  total = SumOfLanes(d, total);
  const Floats scale = Div(Set(d, 1.0f), total);
  for (size_t i = 0; i < whole; i += kLanes)
    StoreU(Mul(LoadU(d, logits + i), scale), d, logits + i);
  if (rest > 0) StoreN(Mul(last, scale), d, logits + whole, rest);
  return GetLane(most) + std::log(GetLane(total));
}

size_t PositionsAbove(const float* values, size_t count, float floor, uint32_t* positions) {
  const RebindToUnsigned<decltype(d)> du;
  size_t found = 0;
  for (size_t i = 0; i < count; i += kLanes) {
    const auto above = RebindMask(du, Gt(LoadFloats(values + i, count - i), Set(d, floor)));
    StoreU(Compress(Iota(du, i), above), du, positions + found);
    found += CountTrue(du, above);
  }
  return found;
}

void AddScaledToRows(const float* HWY_RESTRICT x, size_t width, const float* weights,
                     std::span<const uint32_t> rows, float* HWY_RESTRICT sums) {
  for (const uint32_t row : rows) {
    float* own = sums + row * width;
    const Floats weight = Set(d, weights[row]);
    for (size_t i = 0; i < width; i += kLanes)
      Store(MulAdd(Load(d, x + i), weight, Load(d, own + i)), d, own + i);
  }
}

void Square(const float* values, size_t count, float* squares) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats value = LoadFloats(values + i, count - i);
    StoreFloats(Mul(value, value), squares + i, count - i);
  }
}

void ExponentiateDistances(float own, const float* others, float gamma, size_t count,
                           float* products) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats sum = Add(Set(d, own), LoadFloats(others + i, count - i));
    const Floats distance =
        Max(NegMulAdd(Set(d, 2.0f), LoadFloats(products + i, count - i), sum), Zero(d));
    StoreFloats(ExpOfNegative(Mul(distance, Set(d, -gamma))), products + i, count - i);
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

float softmax(float* logits, size_t count) {
  VW_DISPATCH(Softmax, logits, count);
}

size_t positions_above(const float* values, size_t count, float floor, uint32_t* positions) {
  VW_DISPATCH(PositionsAbove, values, count, floor, positions);
}

void add_scaled_to_rows(const float* x, size_t width, const float* weights,
                        std::span<const uint32_t> rows, float* sums) {
  VW_DISPATCH(AddScaledToRows, x, width, weights, rows, sums);
}

void square(const float* values, size_t count, float* squares) {
  VW_DISPATCH(Square, values, count, squares);
}

void exponentiate_distances(float own, const float* others, float gamma, size_t count,
                            float* products) {
  VW_DISPATCH(ExponentiateDistances, own, others, gamma, count, products);
}

}  // namespace vw::simd
#endif
