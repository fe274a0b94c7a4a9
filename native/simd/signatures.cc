#include "simd/signatures.h"

#include <algorithm>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/signatures.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<float> d;
constexpr ScalableTag<uint32_t> d32;
constexpr ScalableTag<uint64_t> d64;
constexpr size_t kLanes = MaxLanes(d);

Signature SignsOf(const float* values) {
  uint64_t halves[2] = {};
  for (size_t i = 0; i < 128; i += kLanes) {
    halves[i / 64] |= BitsFromMask(d, Gt(LoadU(d, values + i), Zero(d))) << (i % 64);
  }
  return {halves[0], halves[1]};
}

void HammingDistances(Signature query, const Signature* signatures, size_t count, uint8_t* out) {
  for (size_t i = 0; i < count; ++i) {
    out[i] = static_cast<uint8_t>(hwy::PopCount(query.low ^ signatures[i].low) +
                                  hwy::PopCount(query.high ^ signatures[i].high));
  }
}

void ScoreSignatures(Signature query, const Signature* signatures, const uint16_t* images,
                     size_t count, float* scores) {
  const auto pattern = Dup128VecFromValues(d64, query.low, query.high);
  // Each vector holds kLanes / 4 signatures, as two 64-bit halves each.
  const auto halves = [&](size_t first) HWY_ATTR {
    const auto bits = LoadU(d64, reinterpret_cast<const uint64_t*>(signatures + first));
    return BitCast(d32, PopulationCount(Xor(bits, pattern)));
  };
  constexpr size_t kBlock = 256;
  HWY_ALIGN float weights[kBlock];
  for (size_t begin = 0; begin < count; begin += kBlock) {
    const size_t size = std::min(kBlock, count - begin);
    for (size_t i = 0; i < size; i += kLanes) {
      const size_t at = begin + i;
      const auto first = ConcatEven(d32, halves(at + kLanes / 4), halves(at));
      const auto second = ConcatEven(d32, halves(at + 3 * kLanes / 4), halves(at + kLanes / 2));
      const auto distance = Add(ConcatEven(d32, second, first), ConcatOdd(d32, second, first));
      const auto h = ConvertTo(d, BitCast(RebindToSigned<decltype(d)>(), distance));
      const auto u = Max(NegMulAdd(h, Set(d, 1.0f / 64), Set(d, 1.0f)), Zero(d));
      Store(Mul(u, Mul(u, u)), d, weights + i);
    }
    HWY_UNROLL(4)
    for (size_t i = 0; i < size; ++i) scores[images[begin + i]] += weights[i];
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

Signature signs_of(const float* values) {
  VW_DISPATCH(SignsOf, values);
}

void hamming_distances(Signature query, const Signature* signatures, size_t count, uint8_t* out) {
  VW_DISPATCH(HammingDistances, query, signatures, count, out);
}

void score_signatures(Signature query, const Signature* signatures, const uint16_t* images,
                      size_t count, float* scores) {
  VW_DISPATCH(ScoreSignatures, query, signatures, images, count, scores);
}

}  // namespace vw::simd
#endif
