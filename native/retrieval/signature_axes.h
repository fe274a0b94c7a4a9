#pragma once

#include "vocabulary/quantizer.h"

namespace vw {

// The directions along which a residual's signs are taken: 128 rows, of which the first `bits` / 2
// of each half have unit length and the rest are zero. Those of the first half are unchanged by
// mirroring and the others reversed, so a mirrored residual has the same signs with half inverted.
Matrix make_signature_axes(const Quantizer& words, size_t bits, uint64_t seed);

}  // namespace vw
