#pragma once

#include "runtime/matrix.h"

namespace vw {

// Codes vectors over samples of unit length: min |y - Ax|² / 2 + λ |x|₁, by ADMM (Boyd et al.
// 2011).
class SparseCoder {
 public:
  SparseCoder(Rows samples, float lambda);

  // A row of coefficients for each row.
  Matrix code(Rows vectors) const;

 private:
  Rows samples_;
  float lambda_;
  Matrix columns_;  // The samples, one a column.
  // With W = L⁻¹A, where LLᵀ = AAᵀ + ρI, the inverse of AᵀA + ρI is (I - WᵀW) / ρ. With fewer
  // samples than dimensions WᵀW itself is the smaller, and is kept instead.
  Matrix whitened_;
  Matrix whitened_back_;
};

}  // namespace vw
