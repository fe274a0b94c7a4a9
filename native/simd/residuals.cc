#include "simd/residuals.h"

#include <limits>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/residuals.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<float> d;
constexpr size_t kLanes = MaxLanes(d);
using V = Vec<decltype(d)>;
static_assert(kPairPadding % kLanes == 0);

struct PairLanes {
  V ax, ay, bx, by;
};

HWY_INLINE PairLanes LoadPairs(const PairArrays& pairs, size_t i) {
  return {LoadU(d, pairs.ax + i), LoadU(d, pairs.ay + i), LoadU(d, pairs.bx + i),
          LoadU(d, pairs.by + i)};
}

// A row of the matrix times (x, y, 1), or a column if the step is 3.
HWY_INLINE V Apply(const Coefficients& m, size_t first, size_t step, V x, V y) {
  return MulAdd(Set(d, m[first]), x,
                MulAdd(Set(d, m[first + step]), y, Set(d, m[first + 2 * step])));
}

// bᵀ M a, and its derivatives by the four coordinates.
struct Constraint {
  V value;
  PairLanes slope;
};

HWY_INLINE Constraint ConstraintOf(const Coefficients& m, const PairLanes& p) {
  const V bx = Apply(m, 0, 1, p.ax, p.ay), by = Apply(m, 3, 1, p.ax, p.ay);
  return {MulAdd(bx, p.bx, MulAdd(by, p.by, Apply(m, 6, 1, p.ax, p.ay))),
          {Apply(m, 0, 3, p.bx, p.by), Apply(m, 1, 3, p.bx, p.by), bx, by}};
}

HWY_INLINE V Product(const PairLanes& p, const PairLanes& q) {
  return MulAdd(p.ax, q.ax, MulAdd(p.ay, q.ay, MulAdd(p.bx, q.bx, Mul(p.by, q.by))));
}

// 2 eᵀ (I + J Jᵀ)⁻¹ e, for the offset e in b and the map's derivative J. That is |e|² where the map
// keeps sizes, and otherwise counts in whichever image shows a direction smaller.
HWY_INLINE V MapError(const Coefficients& m, const PairLanes& p) {
  const V depth = Apply(m, 6, 1, p.ax, p.ay), one = Set(d, 1.0f), scale = Div(one, depth);
  const V x = Mul(Apply(m, 0, 1, p.ax, p.ay), scale), y = Mul(Apply(m, 3, 1, p.ax, p.ay), scale);
  const auto slope = [&](size_t i, V seen) HWY_ATTR {
    return Mul(NegMulAdd(Set(d, m[6 + i % 3]), seen, Set(d, m[i])), scale);
  };
  const V xx = slope(0, p.bx), xy = slope(1, p.bx), yx = slope(3, p.by), yy = slope(4, p.by);
  const V ex = Sub(x, p.bx), ey = Sub(y, p.by);
  // Both are sums of squares, so that rounding cannot make them negative.
  const V first = MulSub(yx, ex, Mul(xx, ey)), second = MulSub(yy, ex, Mul(xy, ey));
  const PairLanes offsets{ex, ey, first, second}, slopes{xx, xy, yx, yy};
  const V area = MulSub(xx, yy, Mul(xy, yx));
  const V error =
      Div(Product(offsets, offsets), Add(MulAdd(area, area, one), Product(slopes, slopes)));
  return IfThenElse(Gt(depth, Zero(d)), Add(error, error),
                    Set(d, std::numeric_limits<float>::infinity()));
}

HWY_INLINE V Error(Relation relation, const Coefficients& m, const PairLanes& p) {
  if (relation == Relation::kMap) return MapError(m, p);
  const auto [value, slope] = ConstraintOf(m, p);
  return Div(Mul(value, value), Product(slope, slope));
}

Tally TallyErrors(Relation relation, const Coefficients& model, const PairArrays& pairs,
                  float limit) {
  V score = Zero(d);
  size_t inliers = 0;
  for (size_t i = 0; i < pairs.count; i += kLanes) {
    const V error = Error(relation, model, LoadPairs(pairs, i));
    const auto inside = And(Lt(error, Set(d, limit)), FirstN(d, pairs.count - i));
    const V room = IfThenElseZero(inside, NegMulAdd(error, Set(d, 1 / limit), Set(d, 1.0f)));
    score = MulAdd(Mul(room, room), room, score);
    inliers += CountTrue(d, inside);
  }
  return {ReduceSum(d, score), inliers};
}

void PairErrors(Relation relation, const Coefficients& model, const PairArrays& pairs,
                float* errors) {
  for (size_t i = 0; i < pairs.count; i += kLanes)
    StoreU(Error(relation, model, LoadPairs(pairs, i)), d, errors + i);
}

// The residual is r = c / √s, for the constraint c and the sum s of its squared slopes. Both c and
// the slopes are linear in the matrix, so along a direction dr = (dc - (c / s) slope · dslope) /
// √s.
template <size_t kCount>
HWY_INLINE NormalEquations Accumulate(const Coefficients& model, const Coefficients* directions,
                                      const PairArrays& pairs, const float* weights, float limit) {
  V score = Zero(d), lower[kCount][kCount], gradient[kCount];
  VW_EACH(j, kCount) {
    gradient[j] = Zero(d);
    VW_EACH(k, kCount) lower[j][k] = Zero(d);
  }
  for (size_t i = 0; i < pairs.count; i += kLanes) {
    const PairLanes p = LoadPairs(pairs, i);
    const auto [value, slope] = ConstraintOf(model, p);
    const V reciprocal = Div(Set(d, 1.0f), Product(slope, slope));
    const V error = Mul(Mul(value, value), reciprocal);
    const auto inside = And(Lt(error, Set(d, limit)), FirstN(d, pairs.count - i));
    const V room = IfThenElseZero(inside, NegMulAdd(error, Set(d, 1 / limit), Set(d, 1.0f)));
    const V share = Mul(Mul(room, room), LoadU(d, weights + i));
    score = MulAdd(share, room, score);
    const V weight = IfThenElseZero(inside, Mul(share, reciprocal));
    const V ratio = IfThenElseZero(inside, Mul(value, reciprocal));
    V changes[kCount];
    VW_EACH(j, kCount) {
      const Constraint along = ConstraintOf(directions[j], p);
      changes[j] = NegMulAdd(ratio, Product(slope, along.slope), along.value);
      const V weighted = Mul(weight, changes[j]);
      gradient[j] = MulAdd(weighted, value, gradient[j]);
      VW_EACH(k, j + 1) lower[j][k] = MulAdd(weighted, changes[k], lower[j][k]);
    }
  }
  NormalEquations equations{ReduceSum(d, score), {}, {}};
  for (size_t j = 0; j < kCount; ++j) {
    equations.gradient[j] = ReduceSum(d, gradient[j]);
    for (size_t k = 0; k <= j; ++k) equations.lower[j][k] = ReduceSum(d, lower[j][k]);
  }
  return equations;
}

NormalEquations EpipolarEquations(const Coefficients& model,
                                  std::span<const Coefficients> directions, const PairArrays& pairs,
                                  const float* weights, float limit) {
  return directions.size() == kMostDirections
             ? Accumulate<kMostDirections>(model, directions.data(), pairs, weights, limit)
             : Accumulate<5>(model, directions.data(), pairs, weights, limit);
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

Tally tally_errors(Relation relation, const Coefficients& model, const PairArrays& pairs,
                   float limit) {
  VW_DISPATCH(TallyErrors, relation, model, pairs, limit);
}

void pair_errors(Relation relation, const Coefficients& model, const PairArrays& pairs,
                 float* errors) {
  VW_DISPATCH(PairErrors, relation, model, pairs, errors);
}

NormalEquations epipolar_equations(const Coefficients& model,
                                   std::span<const Coefficients> directions,
                                   const PairArrays& pairs, const float* weights, float limit) {
  VW_DISPATCH(EpipolarEquations, model, directions, pairs, weights, limit);
}

}  // namespace vw::simd
#endif
