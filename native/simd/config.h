#pragma once

// Included before any Highway header, so that every file agrees on the targets.
// x86 keeps SSE2, SSE4, AVX2, AVX3 and AVX3_DL (VNNI). Arm keeps NEON, whose width is fixed, and on
// Linux NEON_BF16 for its dot products, which every Mac has anyway.
#ifdef __linux__
#define VW_UNUSED_ARM_TARGETS HWY_ALL_SVE
#else
#define VW_UNUSED_ARM_TARGETS (HWY_ALL_SVE | HWY_NEON_BF16)
#endif
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | VW_UNUSED_ARM_TARGETS)
#define HWY_WANT_AVX3_DL

#include "hwy/detect_targets.h"

// Calls the best version of a kernel that is defined in namespace HWY_NAMESPACE of this file.
#define VW_DISPATCH(kernel, ...) \
  HWY_EXPORT_T(table, kernel);   \
  return HWY_DYNAMIC_DISPATCH_T(table)(__VA_ARGS__)

// A loop that is always unrolled, so that the small arrays that it indexes stay in registers.
#define VW_EACH(index, count) \
  _Pragma("GCC unroll 32") for (size_t index = 0; index < (count); ++index)

// GCC keeps two copies of an integer sum in a loop, one for each of its vector types, and spills.
// Hiding where the value came from leaves it one.
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86
#define VW_KEEP_ONE_COPY(vector) asm("" : "+v"((vector).raw))
#else
#define VW_KEEP_ONE_COPY(vector) static_cast<void>(vector)
#endif
