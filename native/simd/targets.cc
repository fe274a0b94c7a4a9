#include "simd/targets.h"

#include <cstdlib>
#include <cstring>

#include "simd/config.h"

#include "hwy/targets.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64 && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace {

[[maybe_unused]] bool has_all(uint64_t bits, uint64_t wanted) {
  return (bits & wanted) == wanted;
}

#if HWY_ARCH_X86
// From CPUID itself: Zig's runtime library lacks what __builtin_cpu_supports reads.
int64_t x86_targets() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0, basic = 0, saved = 0;
  __get_cpuid(1, &eax, &ebx, &basic, &edx);
  if (!has_all(basic, bit_SSE4_2 | bit_PCLMUL | bit_AES)) return 0;
  int64_t targets = HWY_SSE4;

  if (!has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return targets;
  if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return targets;
  // The registers that the operating system saves.
  constexpr unsigned kYmm = 0x06, kZmm = 0xE6;
  __asm__("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  if (!has_all(saved, kYmm) || !has_all(ebx, bit_AVX2 | bit_BMI | bit_BMI2)) return targets;
  targets |= HWY_AVX2;

  const unsigned avx3 = bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW;
  if (!has_all(saved, kZmm) || !has_all(ebx, avx3)) return targets;
  targets |= HWY_AVX3;

  const unsigned vnni = bit_AVX512VNNI | bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512BITALG |
                        bit_AVX512VPOPCNTDQ | bit_GFNI | bit_VAES | bit_VPCLMULQDQ;
  return has_all(ecx, vnni) ? targets | HWY_AVX3_DL : targets;
}
#endif

int64_t detect_targets() {
  int64_t targets = HWY_STATIC_TARGET;
#if HWY_ARCH_X86
  // A virtual machine traps CPUID, which makes it slow.
  static const int64_t found = x86_targets();
  targets |= found;
#elif HWY_ARCH_ARM_A64 && defined(__linux__)
  // The bits of the kernel's elf_hwcaps, which older C libraries do not name.
  constexpr uint64_t kAes = 1 << 3, kHalfFloats = 1 << 10, kDotProducts = 1 << 20, kBf16 = 1 << 14;
  if (has_all(getauxval(AT_HWCAP), kAes | kHalfFloats | kDotProducts) &&
      has_all(getauxval(AT_HWCAP2), kBf16))
    targets |= HWY_NEON_BF16;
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
