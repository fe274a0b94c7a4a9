#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/matrix.h"
#include "simd/svm.h"

namespace vw {

// Vectors to learn from: floats, or in a quarter of the room, signed bytes with a step for each
// row.
struct Samples {
  std::shared_ptr<const Matrix> matrix;
  std::vector<float> steps;  // Empty for floats.

  Samples() = default;
  // Bytes without steps are plain unsigned values, and are converted.
  Samples(std::shared_ptr<const Matrix> matrix, std::vector<float> steps);
  explicit Samples(Matrix floats)
      : Samples(std::make_shared<const Matrix>(std::move(floats)), {}) {}

  size_t count() const { return matrix->count(); }
  size_t dims() const { return matrix->dims(); }

  float dot(size_t row, const float* other) const;
  void add_to(size_t row, float scale, float* sum) const;
  Samples gather(std::span<const uint32_t> rows) const;  // Ascending, without repeats.
  bool has_negatives() const;

  // `depth` columns from `column` on, of the rows in [begin, end). They may live in `scratch`.
  simd::FloatRows block(size_t begin, size_t end, size_t column, size_t depth,
                        Buffer<float>& scratch) const;
};

// Writes one vector in the compact form, and returns its step.
float compact(std::span<const float> values, uint8_t* codes);

}  // namespace vw
