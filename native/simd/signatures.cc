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
constexpr ScalableTag<uint16_t> d16;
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

void AddVotes(std::span<const ListPiece> pieces, const Posting* postings, uint16_t* votes) {
  // Lists are too short for the CPU to prefetch by itself. Asking for one piece while scoring
  // another keeps the memory and the arithmetic busy together.
  constexpr size_t kAhead = 32;
  constexpr size_t kGroup = 8;
  const auto most = BitCast(d16, Set(d32, kMostVotes << 16));
  for (size_t group = 0; group < pieces.size(); group += kGroup) {
    // Most postings earn nothing, so the others are gathered first: votes above, counter below.
    uint32_t earned[kGroup * kPiecePostings + kLanes];
    size_t count = 0;
    for (size_t i = group; i < std::min(group + kGroup, pieces.size()); ++i) {
      prefetch(postings + pieces[std::min(i + kAhead, pieces.size() - 1)].first,
               sizeof(Posting) * kPiecePostings + 1);
      const ListPiece piece = pieces[i];
      const auto* lanes = reinterpret_cast<const uint32_t*>(postings + piece.first);
      const auto left = Set(RebindToSigned<decltype(d32)>(), static_cast<int32_t>(piece.left));
      VW_EACH(v, kPiecePostings / kLanes) {
        const auto some = LoadU(d32, lanes + v * kLanes);
        const auto differing = BitCast(d16, Xor(some, Set(d32, piece.summary << 16)));
        const auto weights = BitCast(d32, SaturatedSub(most, PopulationCount(differing)));
        const auto counters = Add(And(some, Set(d32, 0xffff)), Set(d32, piece.counters));
        const auto listed = RebindMask(d32, Lt(Iota(DFromV<decltype(left)>(), v * kLanes), left));
        count += CompressStore(Or(ShiftLeft<8>(weights), counters),
                               AndNot(Eq(weights, Zero(d32)), listed), d32, earned + count);
      }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i)
      votes[earned[i] & 0xffffff] += static_cast<uint16_t>(earned[i] >> 24);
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

void add_votes(std::span<const ListPiece> pieces, const Posting* postings, uint16_t* votes) {
  VW_DISPATCH(AddVotes, pieces, postings, votes);
}

}  // namespace vw::simd
#endif
