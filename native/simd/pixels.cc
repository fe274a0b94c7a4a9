#include "simd/pixels.h"

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/pixels.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

void ColourToGrey(const uint8_t* pixels, size_t channels, bool blue_first, size_t count,
                  uint8_t* grey) {
  const uint16_t first = blue_first ? 29 : 77;
  const uint16_t second = 150;
  const uint16_t third = 256 - first - second;
  const ScalableTag<uint16_t> d;
  const Rebind<uint8_t, decltype(d)> d8;
  size_t i = 0;
  for (; i + Lanes(d) <= count; i += Lanes(d)) {
    Vec<decltype(d8)> a, b, c, alpha;
    if (channels == 3) {
      LoadInterleaved3(d8, pixels + 3 * i, a, b, c);
    } else {
      LoadInterleaved4(d8, pixels + 4 * i, a, b, c, alpha);
    }
    auto sum = MulAdd(PromoteTo(d, a), Set(d, first), Set(d, 128));
    sum = MulAdd(PromoteTo(d, b), Set(d, second), sum);
    sum = MulAdd(PromoteTo(d, c), Set(d, third), sum);
    StoreU(TruncateTo(d8, ShiftRight<8>(sum)), d8, grey + i);
  }
  for (; i < count; ++i) {
    const uint8_t* p = pixels + channels * i;
    grey[i] = static_cast<uint8_t>((first * p[0] + second * p[1] + third * p[2] + 128) >> 8);
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

void colour_to_grey(const uint8_t* pixels, size_t channels, bool blue_first, size_t count,
                    uint8_t* grey) {
  VW_DISPATCH(ColourToGrey, pixels, channels, blue_first, count, grey);
}

}  // namespace vw::simd
#endif
