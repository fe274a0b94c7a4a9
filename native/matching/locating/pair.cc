#include "matching/locating/pair.h"

#include <algorithm>

namespace vw::locating {
namespace {

// Returns whether `sharp` was clearly the sharper.
bool blur_towards(Patch& sharp, const Patch& other, const Patch& mask) {
  constexpr int kMostRounds = 4;
  for (int round = 0; round < kMostRounds; ++round) {
    Patch change = sharp, gap = other;
    soften(change);
    const auto gain = static_cast<float>(Moments(other, sharp, mask).gain());
    for (size_t i = 0; i < change.size(); ++i) {
      change[i] -= sharp[i];
      gap[i] = gain * gap[i] - sharp[i];
    }
    const Moments fit(change, gap, mask);
    const auto share =
        static_cast<float>(std::clamp(fit.covariance / (fit.variance_a + 1e-6), 0.0, 1.0));
    for (size_t i = 0; i < change.size(); ++i) sharp[i] += share * change[i];
    if (share < 1) return round > 0 || share > 0.3f;
  }
  return true;
}

}  // namespace

void match_background(Pair& pair, const Patch& opacity) {
  const auto clear = [&](size_t i) { return 1 - opacity[i] / 255; };
  double difference = 0, weight = 1e-6;
  for (size_t i = 0; i < opacity.size(); ++i) {
    // The clearest samples know the background best.
    const double own = clear(i) * clear(i) * clear(i);
    difference += own * (pair.seen[i] - pair.wanted[i]);
    weight += own * clear(i);
  }
  const auto change = static_cast<float>(std::clamp(difference / weight, -255.0, 255.0));
  for (size_t i = 0; i < opacity.size(); ++i) pair.wanted[i] += clear(i) * change;
}

void match_sharpness(Pair& pair, const Patch& mask) {
  if (!blur_towards(pair.wanted, pair.seen, mask)) blur_towards(pair.seen, pair.wanted, mask);
}

void match_contrast(Pair& pair, const Patch& mask) {
  const auto factor = static_cast<float>(1 / Moments(pair.wanted, pair.seen, mask).gain());
  for (float& value : pair.seen.values) value *= factor;
}

// Least squares for seen = saturation × wanted + tint × luma.
void match_balance(Pair& chroma, const Patch& luma, const Patch& mask, double gain,
                   double most_tint) {
  for (Patch* patch : {&chroma.wanted, &chroma.seen}) {
    for (float& value : patch->values) value -= 128;
  }
  double cc = 1, cl = 0, ll = 1, cs = gain, ls = 0;
  for (size_t i = 0; i < mask.size(); ++i) {
    const double c = mask[i] * chroma.wanted[i], l = mask[i] * luma[i];
    cc += c * c;
    cl += c * l;
    ll += l * l;
    cs += c * chroma.seen[i];
    ls += l * chroma.seen[i];
  }
  const double saturation =
      std::clamp((cs * ll - ls * cl) / (cc * ll - cl * cl), 0.5 * std::min(gain, 1.0), 1.6);
  const double tint = std::clamp((ls - saturation * cl) / ll, -most_tint, most_tint);
  for (size_t i = 0; i < mask.size(); ++i)
    chroma.wanted[i] = static_cast<float>(saturation * chroma.wanted[i] + tint * luma[i]);
}

}  // namespace vw::locating
