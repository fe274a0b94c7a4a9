#include "simd/targets.h"

#include <cstdlib>
#include <cstring>

#include "simd/config.h"

#include "hwy/targets.h"

namespace {

int64_t detect_targets() {
  int64_t targets = HWY_STATIC_TARGET;
#if HWY_ARCH_X86
  // These also check that the operating system saves the wider registers.
#define HAS(feature) (__builtin_cpu_supports(feature) != 0)
  const bool sse4 = HAS("sse4.2") && HAS("pclmul") && HAS("aes");
  const bool avx2 = sse4 && HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2");
  const bool avx3 = avx2 && HAS("avx512f") && HAS("avx512cd") && HAS("avx512vl") &&
                    HAS("avx512dq") && HAS("avx512bw");
  const bool vnni = avx3 && HAS("avx512vnni") && HAS("avx512vbmi") && HAS("avx512vbmi2") &&
                    HAS("avx512bitalg") && HAS("avx512vpopcntdq") && HAS("gfni") &&
                    HAS("vpclmulqdq");
#undef HAS
  if (sse4) targets |= HWY_SSE4;
  if (avx2) targets |= HWY_AVX2;
  if (avx3) targets |= HWY_AVX3;
  if (vnni) targets |= HWY_AVX3_DL;
#endif
  return targets & HWY_TARGETS;
}

// In Highway's masks, lower bits are better targets.
int64_t best_of(int64_t targets) {
  return targets & -targets;
}

int64_t choose_target() {
  const char* wanted = std::getenv("VISUAL_WORDS_SIMD");
  for (int64_t rest = detect_targets(); wanted != nullptr && rest != 0; rest &= rest - 1) {
    if (std::strcmp(wanted, hwy::TargetName(best_of(rest))) == 0) return best_of(rest);
  }
  return best_of(detect_targets());
}

}  // namespace

// Highway is used as headers only, which leaves these two to the project.
namespace hwy {

int64_t SupportedTargets() {
  static const int64_t target = choose_target();
  return target;
}

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy

namespace vw::simd {

std::vector<std::string> available_targets() {
  std::vector<std::string> names;
  for (int64_t rest = detect_targets(); rest != 0; rest &= rest - 1) {
    names.emplace_back(hwy::TargetName(best_of(rest)));
  }
  return names;
}

std::string current_target() {
  return hwy::TargetName(hwy::SupportedTargets());
}

}  // namespace vw::simd
