#pragma once

#include <vector>

#include "matching/locating/patch.h"

// Compares the detail of two patches that are aligned to within a few samples.
namespace vw::locating {

// Cells are squares that overlap by half. A patch has a border that they may shift into, and
// between its borders a whole number of half cells.
inline constexpr size_t kCellSide = 16;
inline constexpr size_t kCellBorder = 4;

struct CellDifference {
  float peak;      // The largest difference that is left, in grey levels.
  float contrast;  // The range of the values, in whichever patch it is larger.
};

// Each cell may shift, and differ in brightness, and in contrast by a factor of up to `most_gain`.
// Cells with little of the mask in them are left out.
std::vector<CellDifference> compare_cells(const Patch& a, const Patch& b, const Patch& mask,
                                          float most_gain);

}  // namespace vw::locating
