#include "simd/signatures.h"

#include <algorithm>

#include "runtime/buffer.h"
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

void ScoreSignatures(const uint8_t* queries, std::span<const ListPiece> pieces,
                     const Signature* signatures, const uint16_t* images, float* scores) {
  // Lists are too short for the CPU to prefetch by itself. Asking for one piece while scoring
  // another keeps the memory and the arithmetic busy together.
  constexpr size_t kAhead = 48;
  for (size_t i = 0; i < pieces.size(); ++i) {
    const size_t coming = pieces[std::min(i + kAhead, pieces.size() - 1)].first;
    prefetch(signatures + coming, sizeof(Signature) * kPiecePostings + 1);
    prefetch(images + coming, 1);
    prefetch(images + coming + kPiecePostings - 1, 1);

    const size_t first = pieces[i].first;
    const auto pattern = BitCast(
        d64, LoadDup128(ScalableTag<uint8_t>(), queries + pieces[i].query * sizeof(Signature)));
    // Each vector holds kLanes / 4 signatures, as two 64-bit halves each.
    const auto halves = [&](size_t at) HWY_ATTR {
      const auto bits = LoadU(d64, &signatures[first + at].low);
      return BitCast(d32, PopulationCount(Xor(bits, pattern)));
    };
    HWY_ALIGN float weights[kPiecePostings];
    VW_EACH(v, kPiecePostings / kLanes) {
      const size_t at = v * kLanes;
      const auto low = ConcatEven(d32, halves(at + kLanes / 4), halves(at));
      const auto high = ConcatEven(d32, halves(at + 3 * kLanes / 4), halves(at + kLanes / 2));
      const auto distance = Add(ConcatEven(d32, high, low), ConcatOdd(d32, high, low));
      const auto h = ConvertTo(d, BitCast(RebindToSigned<decltype(d)>(), distance));
      const auto u = Max(NegMulAdd(h, Set(d, 1.0f / 64), Set(d, 1.0f)), Zero(d));
      const auto listed = RebindMask(d, Lt(Iota(d32, at), Set(d32, pieces[i].left)));
      Store(IfThenElseZero(listed, Mul(u, Mul(u, u))), d, weights + at);
    }
    VW_EACH(j, kPiecePostings) scores[images[first + j]] += weights[j];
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

void score_signatures(const uint8_t* queries, std::span<const ListPiece> pieces,
                      const Signature* signatures, const uint16_t* images, float* scores) {
  VW_DISPATCH(ScoreSignatures, queries, pieces, signatures, images, scores);
}

}  // namespace vw::simd
#endif
