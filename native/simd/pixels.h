#pragma once

#include <cstddef>
#include <cstdint>

namespace vw::simd {

// Rec. 601 luma of `count` pixels with three or four channels, of which the fourth is ignored.
void colour_to_grey(const uint8_t* pixels, size_t channels, bool blue_first, size_t count,
                    uint8_t* grey);

}  // namespace vw::simd
