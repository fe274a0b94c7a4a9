// Small helpers that several kernels share. Included once per target, so the guard toggles.
#if defined(VW_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VW_SIMD_MATH_INL_H
#undef VW_SIMD_MATH_INL_H
#else
#define VW_SIMD_MATH_INL_H
#endif

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

using Floats = Vec<ScalableTag<float>>;

// Lanes from `count` on are zero.
HWY_INLINE Floats LoadFloats(const float* values, size_t count) {
  const ScalableTag<float> d;
  return count >= Lanes(d) ? LoadU(d, values) : LoadN(d, values, count);
}

template <class Byte, HWY_IF_T_SIZE(Byte, 1)>
HWY_INLINE Floats LoadFloats(const Byte* values, size_t count) {
  const ScalableTag<float> d;
  const Rebind<Byte, decltype(d)> d8;
  const auto bytes = count >= Lanes(d) ? LoadU(d8, values) : LoadN(d8, values, count);
  return ConvertTo(d, PromoteTo(RebindToSigned<decltype(d)>(), bytes));
}

HWY_INLINE void StoreFloats(Floats values, float* out, size_t count) {
  const ScalableTag<float> d;
  count >= Lanes(d) ? StoreU(values, d, out) : StoreN(values, d, out, count);
}

// e^x for x ≤ 0, to about 2e-7. Below -60 it gives e^-60, which keeps products normal.
HWY_INLINE Floats ExpOfNegative(Floats x) {
  const ScalableTag<float> d;
  const RebindToSigned<decltype(d)> di;
  x = Max(x, Set(d, -60.0f));
  const auto halvings = NearestInt(Mul(x, Set(d, 1.44269504f)));
  const Floats rest = NegMulAdd(ConvertTo(d, halvings), Set(d, 0.69314718f), x);
  Floats series = Set(d, 1.0f / 720);
  for (const float term : {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f}) {
    series = MulAdd(series, rest, Set(d, term));
  }
  return BitCast(d, Add(BitCast(di, series), ShiftLeft<23>(halvings)));
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
