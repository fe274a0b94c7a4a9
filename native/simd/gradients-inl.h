// Shared by the kernels that bin gradients. Included once per target, so the guard toggles.
#if defined(VW_SIMD_GRADIENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef VW_SIMD_GRADIENTS_INL_H
#undef VW_SIMD_GRADIENTS_INL_H
#else
#define VW_SIMD_GRADIENTS_INL_H
#endif

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

// The direction of (x, y) in turns, within [0, 1]. The arctangent is Abramowitz and Stegun's
// polynomial 4.4.47, which is good to 1e-5 radians.
template <class D, class V = Vec<D>>
HWY_INLINE V Direction(D d, V x, V y) {
  constexpr float kTurn = 0.15915494f;
  const V ax = Abs(x);
  const V ay = Abs(y);
  const V t = Div(Min(ax, ay), Max(Max(ax, ay), Set(d, 1e-20f)));
  const V t2 = Mul(t, t);
  V angle = MulAdd(t2, Set(d, 0.0208351f * kTurn), Set(d, -0.0851330f * kTurn));
  angle = MulAdd(angle, t2, Set(d, 0.1801410f * kTurn));
  angle = MulAdd(angle, t2, Set(d, -0.3302995f * kTurn));
  angle = Mul(t, MulAdd(angle, t2, Set(d, 0.9998660f * kTurn)));
  angle = MaskedSubOr(angle, Gt(ay, ax), Set(d, 0.25f), angle);
  angle = MaskedSubOr(angle, Lt(x, Zero(d)), Set(d, 0.5f), angle);
  return MaskedSubOr(angle, Lt(y, Zero(d)), Set(d, 1.0f), angle);
}

template <class V>
HWY_INLINE V Length(V x, V y) {
  return Sqrt(MulAdd(x, x, Mul(y, y)));
}

template <class D>
HWY_INLINE Vec<D> LevelDifference(D d, const uint16_t* to, const uint16_t* from) {
  const Rebind<uint16_t, D> d16;
  const RebindToSigned<D> di;
  return ConvertTo(d, Sub(PromoteTo(di, LoadU(d16, to)), PromoteTo(di, LoadU(d16, from))));
}

// The share of a direction, from 0 to 8, that falls to one of eight bins. With g the gap between
// them, ||g| - 4| - 3 is 1 at g = 0 or ±8, and 0 one bin away.
template <class D, class V = Vec<D>>
HWY_INLINE V BinShare(D d, V direction, V bin) {
  return Max(Sub(AbsDiff(AbsDiff(direction, bin), Set(d, 4.0f)), Set(d, 3.0f)), Zero(d));
}

// Turns 128 aligned bins into a descriptor: unit length, clipped at 0.2, normalised again (by the
// sum and square-rooted for RootSIFT), scaled by 512. Bins no longer than `faint` give zeros.
// Returns their length.
HWY_INLINE float FinishDescriptor(float* HWY_RESTRICT bins, float faint, bool root,
                                  uint8_t* HWY_RESTRICT out) {
  const ScalableTag<float> d;
  const Rebind<uint8_t, decltype(d)> d8;
  auto total = Zero(d);
  for (size_t i = 0; i < 128; i += Lanes(d)) {
    total = MulAdd(Load(d, bins + i), Load(d, bins + i), total);
  }
  const auto length = Sqrt(SumOfLanes(d, total));
  if (GetLane(length) <= faint) {
    hwy::ZeroBytes<128>(out);
    return GetLane(length);
  }
  const auto limit = Mul(length, Set(d, 0.2f));
  total = Zero(d);
  for (size_t i = 0; i < 128; i += Lanes(d)) {
    const auto clipped = Min(Load(d, bins + i), limit);
    Store(root ? Sqrt(clipped) : clipped, d, bins + i);
    total = root ? Add(total, clipped) : MulAdd(clipped, clipped, total);
  }
  const auto scale = Div(Set(d, 512.0f), Sqrt(SumOfLanes(d, total)));
  for (size_t i = 0; i < 128; i += Lanes(d)) {
    StoreU(DemoteTo(d8, NearestInt(Mul(Load(d, bins + i), scale))), d8, out + i);
  }
  return GetLane(length);
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
