#pragma once

#include "runtime/matrix.h"

namespace vw {

// Converts RGB pixels in place. `table` has the new colour for each point of a grid whose steps are
// whole numbers, in rows of three bytes, with blue running fastest.
void convert_colours(Matrix& rgb, Rows table);

}  // namespace vw
