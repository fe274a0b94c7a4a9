#include "simd/svm.h"

#include <algorithm>
#include <cmath>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/svm.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {

constexpr ScalableTag<float> d;
constexpr ScalableTag<double> dd;
constexpr Rebind<float, decltype(dd)> half;
using Doubles = Vec<decltype(dd)>;

template <class Term>
HWY_INLINE void AddTerms(FloatRows a, FloatRows b, size_t depth, float* out, size_t out_step,
                         const Term& term) {
  // A tile at the edge repeats its last row, and discards those sums.
  constexpr size_t kRows = HWY_REGISTERS >= 32 ? 4 : 2;
  constexpr size_t kColumns = 4;
  for (size_t i = 0; i < a.count; i += kRows) {
    for (size_t j = 0; j < b.count; j += kColumns) {
      Floats sums[kRows][kColumns];
      VW_EACH(r, kRows) VW_EACH(c, kColumns) sums[r][c] = Zero(d);
      const auto add = [&](size_t k, size_t count) HWY_ATTR {
        Floats others[kColumns];
        VW_EACH(c, kColumns)
        others[c] = LoadFloats(b.data + std::min(j + c, b.count - 1) * b.step + k, count);
        VW_EACH(r, kRows) {
          const Floats own = LoadFloats(a.data + std::min(i + r, a.count - 1) * a.step + k, count);
          VW_EACH(c, kColumns) sums[r][c] = Add(sums[r][c], term(own, others[c]));
        }
      };
      size_t k = 0;
      for (; k + Lanes(d) <= depth; k += Lanes(d)) add(k, Lanes(d));
      if (k < depth) add(k, depth - k);
      VW_EACH(r, kRows) VW_EACH(c, kColumns) {
        if (i + r < a.count && j + c < b.count)
          out[(i + r) * out_step + j + c] += ReduceSum(d, sums[r][c]);
      }
    }
  }
}

void AddAdditiveKernel(Additive kind, FloatRows a, FloatRows b, size_t depth, float* out,
                       size_t out_step) {
  if (kind == Additive::kIntersection) {
    AddTerms(a, b, depth, out, out_step, [](Floats x, Floats y) HWY_ATTR { return Min(x, y); });
  } else {
    AddTerms(a, b, depth, out, out_step, [](Floats x, Floats y) HWY_ATTR {
      return Div(Mul(Add(x, x), y), Max(Add(x, y), Set(d, 1e-30f)));
    });
  }
}

HWY_INLINE Doubles Widen(const float* values) {
  return PromoteTo(dd, LoadU(half, values));
}

void AddScaledToDoubles(const float* row, double scale, size_t count, double* values) {
  size_t i = 0;
  for (; i + Lanes(dd) <= count; i += Lanes(dd))
    StoreU(MulAdd(Widen(row + i), Set(dd, scale), LoadU(dd, values + i)), dd, values + i);
  for (; i < count; ++i) values[i] += scale * row[i];
}

HWY_INLINE Mask<decltype(dd)> Allows(const uint8_t* freedoms, uint8_t way) {
  const RebindToUnsigned<decltype(dd)> du;
  return RebindMask(
      dd, TestBit(PromoteTo(du, LoadU(Rebind<uint8_t, decltype(dd)>(), freedoms)), Set(du, way)));
}

// The largest of many values and its place; the first such place if several are equal.
struct ArgMax {
  Doubles best;
  Doubles where;

  HWY_INLINE ArgMax() : best(Set(dd, -HUGE_VAL)), where(Zero(dd)) {}

  HWY_INLINE void offer(Mask<decltype(dd)> allowed, Doubles values, Doubles places) {
    // Only the maximum waits for the last offer.
    const Doubles offered = IfThenElse(allowed, values, Set(dd, -HUGE_VAL));
    where = IfThenElse(Gt(offered, best), places, where);
    best = Max(best, offered);
  }

  HWY_INLINE size_t place() const {
    return static_cast<size_t>(
        ReduceMin(dd, IfThenElse(Eq(best, MaxOfLanes(dd, best)), where, Set(dd, 1e15))));
  }
};

Violation UpdateAndFindViolation(const DualState& state, const float* a, const float* b,
                                 double step) {
  const auto [freedoms, errors, diagonal, count] = state;
  ArgMax rising;
  Doubles lowest = Set(dd, HUGE_VAL);
  Doubles places = Iota(dd, 0);
  for (size_t i = 0; i < count;
       i += Lanes(dd), places = Add(places, Set(dd, double{MaxLanes(dd)}))) {
    const Doubles error =
        NegMulAdd(Sub(Widen(a + i), Widen(b + i)), Set(dd, step), LoadU(dd, errors + i));
    StoreU(error, dd, errors + i);
    rising.offer(Allows(freedoms + i, kMayRise), error, places);
    lowest = Min(lowest, IfThenElse(Allows(freedoms + i, kMayFall), error, Set(dd, HUGE_VAL)));
  }
  return {rising.place(), ReduceMax(dd, rising.best), ReduceMin(dd, lowest)};
}

size_t FindPartner(const DualState& state, const Violation& violation, const float* row) {
  const auto [freedoms, errors, diagonal, count] = state;
  const auto own = Set(half, diagonal[violation.rising]);
  ArgMax partner;
  Doubles places = Iota(dd, 0);
  for (size_t i = 0; i < count;
       i += Lanes(dd), places = Add(places, Set(dd, double{MaxLanes(dd)}))) {
    const Doubles gap = Sub(Set(dd, violation.highest), LoadU(dd, errors + i));
    const auto curvature =
        NegMulAdd(Set(half, 2.0f), LoadU(half, row + i), Add(own, LoadU(half, diagonal + i)));
    const Doubles inverse = PromoteTo(dd, Div(Set(half, 1.0f), Max(curvature, Set(half, 1e-12f))));
    partner.offer(And(Allows(freedoms + i, kMayFall), Gt(gap, Zero(dd))),
                  Mul(Mul(gap, gap), inverse), places);
  }
  return partner.place();
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

void add_additive_kernel(Additive kind, FloatRows a, FloatRows b, size_t depth, float* out,
                         size_t out_step) {
  VW_DISPATCH(AddAdditiveKernel, kind, a, b, depth, out, out_step);
}

void add_scaled_to_doubles(const float* row, double scale, size_t count, double* values) {
  VW_DISPATCH(AddScaledToDoubles, row, scale, count, values);
}

Violation update_and_find_violation(const DualState& state, const float* a, const float* b,
                                    double step) {
  VW_DISPATCH(UpdateAndFindViolation, state, a, b, step);
}

size_t find_partner(const DualState& state, const Violation& violation, const float* row) {
  VW_DISPATCH(FindPartner, state, violation, row);
}

}  // namespace vw::simd
#endif
