#include "encoding/projection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "algebra/eigen.h"
#include "algebra/vectors.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/per_thread.h"

namespace vw {
namespace {

constexpr size_t kBlock = 192;

// Of the first `dims` columns.
Matrix covariance(Rows sample, const std::vector<float>& mean, size_t dims) {
  constexpr size_t kParts = 8;
  std::vector<Matrix> parts(kParts);
  parallel_for(kParts, [&](size_t part) {
    parts[part] = Matrix::zeros(dims, dims);
    Matrix block(Element::kFloat, kBlock, sample.dims);
    for (size_t first = part * kBlock; first < sample.count; first += kParts * kBlock) {
      checkpoint();
      const size_t count = std::min(kBlock, sample.count - first);
      for (size_t i = 0; i < count; ++i) {
        sample.copy_row(first + i, block.floats(i));
        simd::add_scaled(mean.data(), -1, dims, block.floats(i));
      }
      simd::multiply_add(factor(block.rows()).transposed(), factor(block.rows()),
                         {dims, count, dims}, parts[part].floats(0), dims);
    }
  });
  Matrix total = Matrix::zeros(dims, dims);
  for (const Matrix& part : parts) {
    simd::add_scaled(part.floats(0), 1 / static_cast<float>(sample.count), dims * dims,
                     total.floats(0));
  }
  return total;
}

}  // namespace

Matrix with_positions(const Features& features, std::span<const uint32_t> picks) {
  Matrix rows(Element::kByte, picks.size(), kDescriptorDims + kPositionDims);
  const auto place = [](float position, size_t side) {
    return static_cast<uint8_t>(
        std::clamp((position + 0.5f) / static_cast<float>(side) * 256, 0.0f, 255.0f));
  };
  for (size_t i = 0; i < picks.size(); ++i) {
    std::copy_n(features.descriptors.bytes(picks[i]), kDescriptorDims, rows.bytes(i));
    rows.bytes(i)[kDescriptorDims] = place(features.keypoints[picks[i]].x, features.width);
    rows.bytes(i)[kDescriptorDims + 1] = place(features.keypoints[picks[i]].y, features.height);
  }
  return rows;
}

Projection Projection::learn(Rows sample, size_t dims, size_t positions, bool keep_positions) {
  require(sample.count > 0 && sample.dims > positions, "there are no descriptors to learn from");
  const size_t own = sample.dims - positions;
  require(own <= 1024, "descriptors of over 1,024 dimensions cannot be aggregated");
  dims = std::min(dims, own);
  const std::vector<float> mean = mean_row(sample);
  const Matrix spread = covariance(sample, mean, own);
  double variance = 0;
  for (size_t i = 0; i < own; ++i) variance += spread.floats(i)[i];

  // Descriptors get a total variance of 1, against which a position spans kPositionRange.
  constexpr float kPositionRange = 1.2f;
  const float scale = variance > 0 ? static_cast<float>(1 / std::sqrt(variance)) : 1;
  const size_t outputs = dims + (keep_positions ? positions : 0);
  Projection projection{Matrix::zeros(sample.dims, outputs), std::vector<float>(outputs)};
  const Eigen principal = dims < own ? decompose_symmetric(spread.rows()) : Eigen();
  for (size_t i = 0; i < own; ++i) {
    for (size_t j = 0; j < dims; ++j) {
      projection.axes.floats(i)[j] = scale * (dims < own ? principal.vectors.floats(j)[i] : i == j);
    }
  }
  for (size_t i = 0; i < outputs - dims; ++i)
    projection.axes.floats(own + i)[dims + i] = kPositionRange / 256;
  for (size_t i = 0; i < sample.dims; ++i)
    simd::add_scaled(projection.axes.floats(i), -mean[i], outputs, projection.offset.data());
  return projection;
}

void Projection::apply(Rows rows, float* out, size_t step) const {
  thread_local auto& converted = per_thread<Buffer<float>>();
  const float* values = rows.floats(0);
  if (rows.is_bytes()) {
    converted.reset(rows.count * rows.dims);
    std::ranges::fill(converted, 0.0f);
    simd::add_scaled(rows.data, 1, converted.size(), converted.data());
    values = converted.data();
  }
  for (size_t i = 0; i < rows.count; ++i) std::ranges::copy(offset, out + i * step);
  simd::multiply_add({values, rows.dims}, factor(axes.rows()), {rows.count, rows.dims, dims()}, out,
                     step);
}

Matrix Projection::apply(Rows rows) const {
  Matrix projected(Element::kFloat, rows.count, dims());
  parallel_blocks(rows.count, kBlock, [&](size_t begin, size_t end) {
    apply(rows.slice(begin, end), projected.floats(begin), dims());
  });
  return projected;
}

}  // namespace vw
