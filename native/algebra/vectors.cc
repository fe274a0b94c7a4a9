#include "algebra/vectors.h"

#include <cmath>
#include <numeric>

#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {

std::vector<uint32_t> count_up(size_t begin, size_t end) {
  std::vector<uint32_t> numbers(end - begin);
  std::iota(numbers.begin(), numbers.end(), static_cast<uint32_t>(begin));
  return numbers;
}

std::vector<float> mean_row(Rows rows) {
  std::vector<double> sums(rows.dims);
  for (size_t row = 0; row < rows.count; ++row) simd::add_row(rows, row, 1, sums.data());
  std::vector<float> mean(rows.dims);
  for (size_t i = 0; i < rows.dims; ++i) {
    mean[i] = static_cast<float>(sums[i] / static_cast<double>(std::max<size_t>(1, rows.count)));
  }
  return mean;
}

void scale_to_unit(float* values, size_t count) {
  double squares = simd::dot(values, values, count);
  if (squares < 1e-30) {
    // Squares of very small values vanish in floats.
    squares = std::transform_reduce(values, values + count, 0.0, std::plus(),
                                    [](double v) { return v * v; });
    if (squares == 0) return;
  }
  const double scale = 1 / std::sqrt(squares);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(values[i] * scale);
}

void take_signed_roots(std::span<float> values) {
  for (float& value : values) value = std::copysign(std::sqrt(std::abs(value)), value);
}

void normalise(std::span<float> values, Normalisation normalisation) {
  if (normalisation == Normalisation::kRoot) take_signed_roots(values);
  if (normalisation == Normalisation::kSum) {
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    for (float& value : values) value = total == 0 ? 0 : static_cast<float>(value / total);
  } else if (normalisation != Normalisation::kNone) {
    scale_to_unit(values.data(), values.size());
  }
}

void require_finite(Rows rows) {
  if (rows.is_bytes()) return;
  parallel_blocks(rows.count * rows.dims, 1 << 20, [&](size_t begin, size_t end) {
    require(simd::all_within(rows.floats(0) + begin, end - begin, 1e15f),
            "the data holds NaN, an infinity or a value beyond ±1e15");
  });
}

Matrix multiply(simd::Strided a, simd::Strided b, simd::ProductShape shape) {
  Matrix product = Matrix::zeros(shape.rows, shape.columns);
  parallel_blocks(shape.rows, 96, [&](size_t begin, size_t end) {
    simd::multiply_add({a.data + begin * a.row_step, a.row_step, a.column_step}, b,
                       {end - begin, shape.depth, shape.columns}, product.floats(begin),
                       shape.columns);
  });
  return product;
}

Matrix transpose(Rows rows) {
  Matrix turned(Element::kFloat, rows.dims, rows.count);
  for (size_t i = 0; i < rows.count; ++i) {
    for (size_t j = 0; j < rows.dims; ++j) turned.floats(j)[i] = rows.at(i, j);
  }
  return turned;
}

}  // namespace vw
