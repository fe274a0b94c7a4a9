#pragma once

#include "runtime/matrix.h"

// 2-D compressive sampling: an image X is measured as Y = Φ₁ X Φ₂ᵀ. Both Φ have a row for each
// measurement.
namespace vw {

// Gaussian rows of about unit length, or with `orthonormal`, made exactly so.
Matrix random_rows(size_t count, size_t dims, bool orthonormal, uint64_t seed, uint64_t stream);

Matrix measure_image(Rows image, Rows left, Rows right);

enum class Recovery { kJoint, kTwoStep, kSparse, kLeastSquares };

// Of all images with these measurements, the one of least total variation: over the whole image, or
// along rows and then along columns. kSparse takes the ℓ₁ norm in those two steps instead.
Matrix recover_image(Rows measurements, Rows left, Rows right, Recovery recovery,
                     size_t iterations);

}  // namespace vw
