#include "simd/checksum.h"

#include <array>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/checksum.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

// Reduces whole blocks of 64 bytes to one with the same remainder. The two factors are the
// remainders of x⁵⁴⁴ and x⁴⁸⁰, which carry the halves of a vector one block further.
void Fold(const uint8_t* bytes, size_t blocks, uint32_t state, uint8_t* out) {
  constexpr FixedTag<uint8_t, 16> d8;
  constexpr FixedTag<uint64_t, 2> d64;
  const auto factors = Dup128VecFromValues(d64, 0x154442bd4, 0x1c6e41596);
  Vec<decltype(d64)> sums[4];
  VW_EACH(i, 4) sums[i] = BitCast(d64, LoadU(d8, bytes + 16 * i));
  sums[0] = Xor(sums[0], Dup128VecFromValues(d64, state, 0));
  for (size_t block = 1; block < blocks; ++block) {
    VW_EACH(i, 4) {
      sums[i] = Xor3(CLMulLower(sums[i], factors), CLMulUpper(sums[i], factors),
                     BitCast(d64, LoadU(d8, bytes + 64 * block + 16 * i)));
    }
  }
  VW_EACH(i, 4) StoreU(BitCast(d8, sums[i]), d8, out + 16 * i);
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {
namespace {

constexpr auto kRemainders = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit)
      table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * 0xedb88320;
  }
  return table;
}();

uint32_t advance(uint32_t state, std::span<const uint8_t> bytes) {
  for (const uint8_t byte : bytes) state = state >> 8 ^ kRemainders[(state ^ byte) & 255];
  return state;
}

void fold(const uint8_t* bytes, size_t blocks, uint32_t state, uint8_t* out) {
  VW_DISPATCH(Fold, bytes, blocks, state, out);
}

}  // namespace

uint32_t crc32(std::span<const uint8_t> bytes, uint32_t earlier) {
  uint8_t folded[64];
  const size_t blocks = bytes.size() / sizeof(folded);
  if (blocks == 0) return ~advance(~earlier, bytes);
  fold(bytes.data(), blocks, ~earlier, folded);
  return ~advance(advance(0, folded), bytes.subspan(blocks * sizeof(folded)));
}

}  // namespace vw::simd
#endif
