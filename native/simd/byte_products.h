#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Lower bounds on many squared distances at once, from products of byte codes.
//
// Take a point p and a centre c, both less a common origin, with rounded forms p̂ and ĉ. Then
//   |p - c|² - |p|² = |c|² - 2 p·c ≥ |c|² - 2 (p̂·ĉ + |p| |c - ĉ| + |p - p̂| |ĉ|)
// by Cauchy-Schwarz. The right-hand side is the bound that these kernels compute.
namespace vw::simd {

struct CodeLayout {
  size_t panel_width;  // Centres in a panel.
  size_t tile_rows;    // Points that lower_bounds takes at once.
  bool is_pairwise;    // There is no instruction for four products at once.
};

CodeLayout code_layout();

// The terms of the bound that belong to a centre.
enum CentreTerm : size_t {
  kScaleTerm,      // -2 × the step of its codes.
  kErrorTerm,      // -2 |c - ĉ|.
  kNormTerm,       // -2 |ĉ|.
  kFloatBiasTerm,  // |c|², for points that are coded about the origin.
  kByteBiasTerm,   // |c|² + 2 origin·ĉ, for byte points, which are their own codes.
  kCodeSumTerm,    // -128 × the sum of its codes, as an int32: point codes are offset by 128.
  kCentreTerms
};

// For each panel, `codes` holds groups of four dimensions, each with the four codes of every
// centre in turn, and `terms` holds each term for every centre.
struct PanelRange {
  const int8_t* codes;
  const float* terms;
  size_t groups;
  size_t count;
};

struct CodedPoint {
  const uint8_t* codes;  // 4 × groups of them.
  float step;
  float norm;   // |p|
  float error;  // |p - p̂|
};

// The least of a row of bounds.
struct Least {
  float bound;
  uint32_t column;
};

// Writes each point's bounds to a row of `bounds`, which is aligned and as wide as the panels, and
// its least bound to `least`. There are at most tile_rows points; `rounded` is false for bytes.
void lower_bounds(const PanelRange& panels, std::span<const CodedPoint> points, bool rounded,
                  float* bounds, Least* least);

// The positions in `bounds` of those that do not exceed their row's limit. `count`, the length of a
// row, is a multiple of the panel width. `positions` has room for one more than all bounds.
size_t select_bounds(const float* bounds, size_t count, std::span<const float> limits,
                     uint32_t* positions);

// A limit that at least `rank` finite bounds do not exceed, and seldom many more.
float limit_for_rank(const float* bounds, size_t count, float least, size_t rank);

struct Rounding {
  float step;
  float norm;
  float error;
};

// The largest code that a centre may have, so that no sum of its products overflows.
float largest_code(const float* values, const float* origin, size_t count);

// Rounds values - origin to whole steps within ±largest, and stores those plus `offset`.
Rounding round_to_codes(const float* values, const float* origin, size_t count, float largest,
                        int offset, uint8_t* codes);

}  // namespace vw::simd
