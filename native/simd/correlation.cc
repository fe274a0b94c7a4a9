#include "simd/correlation.h"

#include <algorithm>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/correlation.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<float> d;
constexpr size_t kLanes = MaxLanes(d);
constexpr size_t kVectors = 4;
static_assert(kCorrelationRun % (kVectors * kLanes) == 0);

// Sums the squared differences, and gives up as soon as all are too large (Barnea and Silverman
// 1972). Most of a scene is dismissed after a few taps.
HWY_INLINE bool SumErrors(const float* image, const Pattern& pattern, Vec<decltype(d)>* errors) {
  constexpr size_t kTapsPerLook = 16;
  VW_EACH(v, kVectors) errors[v] = Zero(d);
  for (size_t begin = 0; begin < pattern.taps.size(); begin += kTapsPerLook) {
    const size_t count = std::min(kTapsPerLook, pattern.taps.size() - begin);
    for (const Tap& tap : pattern.taps.subspan(begin, count)) {
      const auto value = Set(d, tap.value + pattern.mean);
      VW_EACH(v, kVectors) {
        const auto difference = Sub(LoadU(d, image + tap.offset + v * kLanes), value);
        errors[v] = MulAdd(difference, difference, errors[v]);
      }
    }
    const auto least = Min(Min(errors[0], errors[1]), Min(errors[2], errors[3]));
    if (AllTrue(d, Gt(least, Set(d, pattern.most_error)))) return false;
  }
  return true;
}

void CorrelateRow(const float* image, size_t count, const Pattern& pattern, float* scores) {
  const auto taps = static_cast<float>(pattern.taps.size());
  for (size_t x = 0; x < count; x += kVectors * kLanes) {
    Vec<decltype(d)> errors[kVectors], sums[kVectors], products[kVectors];
    if (!SumErrors(image + x, pattern, errors)) {
      VW_EACH(v, kVectors) StoreU(Zero(d), d, scores + x + v * kLanes);
      continue;
    }
    VW_EACH(v, kVectors) sums[v] = products[v] = Zero(d);
    for (const Tap& tap : pattern.taps) {
      VW_EACH(v, kVectors) {
        const auto pixel = LoadU(d, image + x + tap.offset + v * kLanes);
        sums[v] = Add(sums[v], pixel);
        products[v] = MulAdd(pixel, Set(d, tap.value), products[v]);
      }
    }
    VW_EACH(v, kVectors) {
      // The image's energy follows from |i − t|² = |i|² − 2 i·t + |t|², about their own means.
      const auto offset = Sub(sums[v], Set(d, taps * pattern.mean));
      const auto error = NegMulAdd(offset, Mul(offset, Set(d, 1 / taps)), errors[v]);
      const auto energy = Sub(MulAdd(Set(d, 2), products[v], error), Set(d, pattern.energy));
      // Below a grey level of contrast there is only rounding.
      const auto norm = Sqrt(Mul(Max(energy, Set(d, taps)), Set(d, pattern.energy)));
      StoreU(IfThenElseZero(Le(errors[v], Set(d, pattern.most_error)), Div(products[v], norm)), d,
             scores + x + v * kLanes);
    }
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

void correlate_row(const float* image, size_t count, const Pattern& pattern, float* scores) {
  VW_DISPATCH(CorrelateRow, image, count, pattern, scores);
}

}  // namespace vw::simd
#endif
