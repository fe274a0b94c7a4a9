#include "subspace/sparse_coder.h"

#include <algorithm>
#include <cmath>

#include "algebra/orthonormal.h"
#include "algebra/vectors.h"
#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

constexpr size_t kIterations = 120;
// ρ as a multiple of λ, and the over-relaxation. Both only set the speed of convergence.
constexpr float kRhoPerLambda = 20;
constexpr float kRelaxation = 1.7f;

}  // namespace

SparseCoder::SparseCoder(Rows samples, float lambda)
    : samples_(samples), lambda_(lambda), columns_(transpose(samples)) {
  require(std::min(samples.count, samples.dims) <= 4096,
          "sparse coding needs at most 4,096 samples or at most 4,096 dimensions");
  const float rho = kRhoPerLambda * lambda;
  if (samples.dims < samples.count) {
    whitened_back_ = Matrix::copy_of(columns_.rows());
    whiten_rows(whitened_back_, rho, nullptr);
    whitened_ = transpose(whitened_back_.rows());
    return;
  }
  // WᵀW = I - ρ (AᵀA + ρI)⁻¹, and that inverse is L⁻ᵀL⁻¹ for the factor L of AᵀA + ρI.
  const size_t n = samples.count;
  Matrix rows = Matrix::copy_of(samples);
  Matrix inverse = Matrix::zeros(n, n);
  for (size_t i = 0; i < n; ++i) inverse.floats(i)[i] = 1;
  whiten_rows(rows, rho, &inverse);
  whitened_ = multiply(factor(inverse.rows()).transposed(), factor(inverse.rows()), {n, n, n});
  for (size_t i = 0; i < n * n; ++i)
    whitened_.floats(0)[i] = static_cast<float>(i % (n + 1) == 0) - rho * whitened_.floats(0)[i];
}

Matrix SparseCoder::code(Rows vectors) const {
  const size_t rows = vectors.count, n = samples_.count, size = rows * n;
  const float rho = kRhoPerLambda * lambda_;
  const float threshold = lambda_ / rho;
  const auto times = [&](const Matrix& a, const Matrix& b) {
    return multiply(factor(a.rows()), factor(b.rows()), {rows, a.dims(), b.dims()});
  };
  const auto solve = [&](const Matrix& q) {
    Matrix explained = times(q, whitened_);
    return whitened_back_.count() > 0 ? times(explained, whitened_back_) : std::move(explained);
  };
  // The part of every step that comes from the vector: (AᵀA + ρI)⁻¹ Aᵀy.
  Matrix fixed = multiply(factor(vectors), factor(columns_.rows()), {rows, vectors.dims, n});
  simd::add_scaled(solve(fixed).floats(0), -1, size, fixed.floats(0));

  Matrix code = Matrix::zeros(rows, n), dual = Matrix::zeros(rows, n), q = Matrix::zeros(rows, n);
  for (size_t iteration = 0; iteration < kIterations; ++iteration) {
    const Matrix explained = solve(q);
    const float* __restrict from_vector = fixed.floats(0), * __restrict removed =
                                                               explained.floats(0);
    float* __restrict z = code.floats(0), * __restrict u = dual.floats(0), * __restrict next = q.floats(0);
    for (size_t i = 0; i < size; ++i) {
      const float x = from_vector[i] * (1 / rho) + next[i] - removed[i];
      const float v = kRelaxation * x + (1 - kRelaxation) * z[i] + u[i];
      u[i] = (std::abs(v + threshold) - std::abs(v - threshold)) / 2;
      z[i] = v - u[i];
      next[i] = z[i] - u[i];
    }
  }
  return code;
}

}  // namespace vw
