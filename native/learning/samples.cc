#include "learning/samples.h"

#include <algorithm>

#include "algebra/vectors.h"
#include "runtime/error.h"
#include "simd/byte_products.h"

namespace vw {
namespace {

const int8_t* codes_of(const Matrix& matrix, size_t row) {
  return reinterpret_cast<const int8_t*>(matrix.bytes(row));
}

}  // namespace

Samples::Samples(std::shared_ptr<const Matrix> given, std::vector<float> given_steps)
    : matrix(std::move(given)), steps(std::move(given_steps)) {
  const Rows rows = matrix->rows();
  require(steps.empty() || (rows.is_bytes() && steps.size() == rows.count),
          "each compact row needs its step");
  require_finite(steps.empty() ? rows : Rows::of(steps.data(), 1, steps.size()));
  if (rows.is_bytes() && steps.empty())
    matrix = std::make_shared<const Matrix>(Matrix::floats_of(rows));
}

float Samples::dot(size_t row, const float* other) const {
  return steps.empty() ? simd::dot(matrix->floats(row), other, dims())
                       : steps[row] * simd::dot(codes_of(*matrix, row), other, dims());
}

void Samples::add_to(size_t row, float scale, float* sum) const {
  if (steps.empty()) {
    simd::add_scaled(matrix->floats(row), scale, dims(), sum);
  } else {
    simd::add_scaled(codes_of(*matrix, row), scale * steps[row], dims(), sum);
  }
}

Samples Samples::gather(std::span<const uint32_t> rows) const {
  if (rows.size() == count()) return *this;
  std::vector<float> kept;
  for (size_t i = 0; i < rows.size() && !steps.empty(); ++i) kept.push_back(steps[rows[i]]);
  return {std::make_shared<const Matrix>(Matrix::gather(matrix->rows(), rows)), std::move(kept)};
}

bool Samples::has_negatives() const {
  const auto any = [&](const auto* values) {
    return std::any_of(values, values + count() * dims(), [](auto v) { return v < 0; });
  };
  return steps.empty() ? any(matrix->floats(0)) : any(codes_of(*matrix, 0));
}

simd::FloatRows Samples::block(size_t begin, size_t end, size_t column, size_t depth,
                               Buffer<float>& scratch) const {
  if (steps.empty()) return {matrix->floats(begin) + column, end - begin, dims()};
  scratch.reset((end - begin) * depth);
  std::ranges::fill(scratch, 0.0f);
  for (size_t row = begin; row < end; ++row) {
    simd::add_scaled(codes_of(*matrix, row) + column, steps[row], depth,
                     &scratch[(row - begin) * depth]);
  }
  return {scratch.data(), end - begin, depth};
}

float compact(std::span<const float> values, uint8_t* codes) {
  const std::vector<float> origin(values.size());
  return simd::round_to_codes(values.data(), origin.data(), values.size(), 127, 0, codes).step;
}

}  // namespace vw
