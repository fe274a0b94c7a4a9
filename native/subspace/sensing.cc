#include "subspace/sensing.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "algebra/orthonormal.h"
#include "algebra/vectors.h"
#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

Matrix product(const Matrix& a, const Matrix& b) {
  return multiply(factor(a.rows()), factor(b.rows()), {a.count(), a.dims(), b.dims()});
}

// Orthonormal measurement rows, in both layouts.
struct Basis {
  Matrix rows;
  Matrix columns;

  // Changes the measurements, a row for each of Φ's, to match.
  Basis(Rows phi, Matrix& measurements) : rows(Matrix::floats_of(phi)) {
    whiten_rows(rows, 0, &measurements);
    columns = transpose(rows.rows());
  }
};

enum class Penalty { kValues, kAcross, kBoth };

// One step of the dual variables, which stay within the unit ball.
void raise_dual(const Matrix& x, Penalty penalty, float step, size_t y, Matrix& across,
                Matrix& down) {
  const size_t width = x.dims();
  const float* __restrict row = x.floats(y);
  const float* __restrict below = x.floats(std::min(y + 1, x.count() - 1));
  float* __restrict p = across.floats(y) + 1;
  float* __restrict q = down.floats(y + 1);
  const bool values = penalty == Penalty::kValues;
  for (size_t i = 0; i < width - !values; ++i)
    p[i] += step * (values ? row[i] : row[i + 1] - row[i]);
  for (size_t i = 0; penalty == Penalty::kBoth && i < width; ++i)
    q[i] += step * (below[i] - row[i]);
  for (size_t i = 0; i < width; ++i) {
    const float length = std::sqrt(p[i] * p[i] + q[i] * q[i]);
    const float shrink = 2 / (length + 1 + std::abs(length - 1));
    p[i] *= shrink;
    q[i] *= shrink;
  }
}

// Minimises the penalty over the images x + (what `seen` maps to zero), by the primal-dual method
// of Chambolle and Pock (2011). `seen` projects onto the measured part, which x has right already.
Matrix minimise(Matrix x, Penalty penalty, size_t iterations,
                const std::function<Matrix(const Matrix&)>& seen) {
  const size_t height = x.count(), width = x.dims(), size = height * width;
  const float scale =
      std::sqrt(simd::dot(x.floats(0), x.floats(0), size) / static_cast<float>(size));
  if (scale == 0) return x;
  const float operator_square = penalty == Penalty::kBoth ? 8 : penalty == Penalty::kAcross ? 4 : 1;
  // The duals have a column and a row of zeros before them.
  Matrix across = Matrix::zeros(height, width + 1), down = Matrix::zeros(height + 1, width);
  Matrix ahead = Matrix::copy_of(x.rows()), push(Element::kFloat, height, width);
  for (size_t iteration = 0; iteration < iterations; ++iteration) {
    const double done = static_cast<double>(iteration) / static_cast<double>(iterations);
    report_progress(done);
    // Long steps cover the distance, and short ones settle the detail.
    const auto step = static_cast<float>(0.5 * scale * std::pow(0.01, done));
    parallel_blocks(height, block_for(4 * width), [&](size_t begin, size_t end) {
      for (size_t y = begin; y < end; ++y)
        raise_dual(ahead, penalty, 1 / (operator_square * step), y, across, down);
    });
    for (size_t y = 0; y < height; ++y) {
      const float *p = across.floats(y), *above = down.floats(y), *q = down.floats(y + 1);
      float* __restrict out = push.floats(y);
      for (size_t i = 0; i < width; ++i)
        out[i] = penalty == Penalty::kValues ? -p[i + 1] : p[i + 1] - p[i] + q[i] - above[i];
    }
    simd::add_scaled(seen(push).floats(0), -1, size, push.floats(0));
    simd::add_scaled(push.floats(0), step, size, x.floats(0));
    std::copy_n(x.floats(0), size, ahead.floats(0));
    simd::add_scaled(push.floats(0), step, size, ahead.floats(0));
  }
  return x;
}

// Each row from its own measurements.
Matrix recover_rows(const Matrix& measurements, const Basis& basis, Penalty penalty,
                    size_t iterations) {
  return minimise(product(measurements, basis.rows), penalty, iterations,
                  [&](const Matrix& x) { return product(product(x, basis.columns), basis.rows); });
}

}  // namespace

Matrix random_rows(size_t count, size_t dims, bool orthonormal, uint64_t seed, uint64_t stream) {
  Random random(seed, stream);
  if (orthonormal) return random_orthonormal(count, dims, random);
  Matrix rows(Element::kFloat, count, dims);
  const double scale = 1 / std::sqrt(static_cast<double>(dims));
  for (size_t i = 0; i < count; ++i) {
    checkpoint();
    std::generate_n(rows.floats(i), dims,
                    [&] { return static_cast<float>(scale * random.normal()); });
  }
  return rows;
}

Matrix measure_image(Rows image, Rows left, Rows right) {
  require(
      !left.is_bytes() && !right.is_bytes() && left.dims == image.count && right.dims == image.dims,
      "the image does not fit the projection");
  require_finite(image);
  const Matrix values = Matrix::floats_of(image);
  const Matrix half =
      multiply(factor(left), factor(values.rows()), {left.count, image.count, image.dims});
  Matrix measurements(Element::kFloat, left.count, right.count);
  parallel_blocks(
      right.count, block_for(left.count * image.dims / 16), [&](size_t begin, size_t end) {
        for (size_t j = begin; j < end; ++j) {
          for (size_t i = 0; i < left.count; ++i)
            measurements.floats(i)[j] = simd::dot(half.floats(i), right.floats(j), image.dims);
        }
      });
  return measurements;
}

Matrix recover_image(Rows measurements, Rows left, Rows right, Recovery recovery,
                     size_t iterations) {
  require(measurements.count == left.count && measurements.dims == right.count,
          "the measurements do not fit the projection");
  require_finite(measurements);
  Matrix y = Matrix::floats_of(measurements);
  const Basis down(left, y);
  y = transpose(y.rows());
  const Basis across(right, y);
  y = transpose(y.rows());

  if (recovery == Recovery::kTwoStep || recovery == Recovery::kSparse) {
    const Penalty penalty = recovery == Recovery::kSparse ? Penalty::kValues : Penalty::kAcross;
    const Matrix half = transpose(recover_rows(y, across, penalty, iterations).rows());
    return transpose(recover_rows(half, down, penalty, iterations).rows());
  }
  const auto expand = [&](const Matrix& small) {
    return product(down.columns, product(small, across.rows));
  };
  if (recovery == Recovery::kLeastSquares) return expand(y);
  return minimise(expand(y), Penalty::kBoth, iterations, [&](const Matrix& x) {
    return expand(product(product(down.rows, x), across.columns));
  });
}

}  // namespace vw
