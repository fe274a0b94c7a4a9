#include "learning/kernel.h"

#include <algorithm>
#include <cmath>

#include "algebra/vectors.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/per_thread.h"
#include "runtime/random.h"
#include "simd/statistics.h"

namespace vw {
namespace {

constexpr size_t kTile = 192;
constexpr size_t kDepth = 512;
// With fewer rows than this, laying the other side out for a matrix product costs more than it
// saves.
constexpr size_t kProductFrom = 12;

bool is_additive(KernelKind kind) {
  return kind == KernelKind::kIntersection || kind == KernelKind::kChiSquared ||
         kind == KernelKind::kExponentialChiSquared;
}

}  // namespace

Kernel::Kernel(KernelKind kind, float gamma, Samples samples)
    : kind_(kind), gamma_(gamma), samples_(std::move(samples)) {
  check(samples_);
  if (kind == KernelKind::kPrecomputed) return;
  own_ = base_diagonal(samples_, 0, samples_.count());
  if (!is_exponential() || gamma > 0) return;
  const float base =
      Kernel(kind == KernelKind::kRbf ? KernelKind::kLinear : KernelKind::kChiSquared, 0, samples_)
          .spread();
  gamma_ = base > 0 ? 1 / (2 * base) : 1;
}

bool Kernel::is_exponential() const {
  return kind_ == KernelKind::kRbf || kind_ == KernelKind::kExponentialChiSquared;
}

void Kernel::check(const Samples& others) const {
  require(others.dims() == samples_.dims(), "the vectors are not as wide as the model's");
  require(!is_additive(kind_) || !others.has_negatives(),
          "the intersection and χ² kernels need values that are not negative");
}

void Kernel::add_base(const Samples& a, size_t begin, size_t end, const Samples& b, size_t first,
                      size_t last, float* out, size_t step) const {
  thread_local auto& a_scratch = per_thread<Buffer<float>>();
  thread_local auto& b_scratch = per_thread<Buffer<float>>();
  if (!is_additive(kind_) && end - begin < kProductFrom) {
    for (size_t i = begin; i < end; ++i) {
      const float* row = a.block(i, i + 1, 0, a.dims(), a_scratch).data;
      for (size_t j = first; j < last; ++j) out[(i - begin) * step + j - first] += b.dot(j, row);
    }
    return;
  }
  for (size_t column = 0; column < a.dims(); column += kDepth) {
    const size_t depth = std::min(kDepth, a.dims() - column);
    const simd::FloatRows left = a.block(begin, end, column, depth, a_scratch);
    for (size_t from = first; from < last; from += kTile) {
      const simd::FloatRows right =
          b.block(from, std::min(last, from + kTile), column, depth, b_scratch);
      if (is_additive(kind_)) {
        const auto term = kind_ == KernelKind::kIntersection ? simd::Additive::kIntersection
                                                             : simd::Additive::kChiSquared;
        simd::add_additive_kernel(term, left, right, depth, out + from - first, step);
      } else {
        simd::multiply_add({left.data, left.step}, {right.data, 1, right.step},
                           {left.count, depth, right.count}, out + from - first, step);
      }
    }
    if (column % (16 * kDepth) == 0) checkpoint();
  }
}

std::vector<float> Kernel::base_diagonal(const Samples& samples, size_t begin, size_t end) const {
  std::vector<float> own(end - begin);
  parallel_blocks(own.size(), block_for(samples.dims() / 4), [&](size_t first, size_t last) {
    for (size_t i = begin + first; i < begin + last; ++i)
      add_base(samples, i, i + 1, samples, i, i + 1, &own[i - begin], 1);
  });
  return own;
}

void Kernel::evaluate(const Samples& others, size_t begin, size_t end, size_t first, size_t last,
                      float* out, size_t step) const {
  for (size_t i = begin; i < end; ++i) {
    float* row = out + (i - begin) * step;
    if (kind_ == KernelKind::kPrecomputed) {
      std::copy(others.matrix->floats(i) + first, others.matrix->floats(i) + last, row);
    } else {
      std::fill_n(row, last - first, 0.0f);
    }
  }
  if (kind_ == KernelKind::kPrecomputed) return;
  add_base(others, begin, end, samples_, first, last, out, step);
  if (!is_exponential()) return;
  const std::vector<float> own =
      &others == &samples_ ? std::vector<float>(&own_[begin], &own_[begin] + (end - begin))
                           : base_diagonal(others, begin, end);
  for (size_t i = 0; i < own.size(); ++i)
    simd::exponentiate_distances(own[i], &own_[first], gamma_, last - first, out + i * step);
}

std::vector<float> Kernel::diagonal() const {
  if (kind_ != KernelKind::kPrecomputed)
    return is_exponential() ? std::vector<float>(own_.size(), 1) : own_;
  std::vector<float> values(samples_.count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = samples_.matrix->floats(i)[i];
  return values;
}

float Kernel::spread() const {
  constexpr size_t kPairs = 1000;
  const std::vector<float> own = diagonal();
  Random random(0);
  double total = 0;
  for (size_t pair = 0; pair < kPairs; ++pair) {
    const size_t i = random.below(own.size());
    const size_t j = random.below(own.size());
    float between;
    evaluate(samples_, i, i + 1, j, j + 1, &between, 1);
    total += std::max(0.0f, (own[i] + own[j]) / 2 - between);
  }
  return static_cast<float>(total / kPairs);
}

Matrix Kernel::gram() const {
  const size_t count = samples_.count();
  Matrix gram(Element::kFloat, count, round_up(count, 8));
  // This also has each thread fault in pages of its own; by tiles, all would wait for the same
  // ones.
  parallel_blocks(count, divide_up(size_t{1} << 20, count), [&](size_t begin, size_t end) {
    std::fill(gram.floats(begin), gram.floats(end), 0.0f);
  });
  // Tall tiles share the work of laying out their columns; only those on or below the diagonal are
  // computed.
  constexpr size_t kTall = 2 * kTile;
  const size_t across = divide_up(count, kTile);
  parallel_blocks_with_progress(divide_up(count, kTall) * across, 1, [&](size_t tile, size_t) {
    const size_t first = tile % across * kTile;
    const size_t last = std::min(count, first + kTile);
    const size_t begin = std::max(first, tile / across * kTall);
    const size_t end = std::min(count, (tile / across + 1) * kTall);
    if (begin >= end) return;
    evaluate(samples_, begin, end, first, last, gram.floats(begin) + first, gram.dims());
    for (size_t j = first; j < last; ++j) {
      for (size_t i = std::max(begin, j + 1); i < end; ++i) gram.floats(j)[i] = gram.floats(i)[j];
    }
  });
  return gram;
}

KernelRows::KernelRows(const Kernel& kernel, const Matrix& gram, size_t cache_bytes)
    : kernel_(kernel),
      gram_(gram),
      capacity_(std::max<size_t>(3, cache_bytes / sizeof(float) / kernel.samples().count())) {}

const float* KernelRows::operator[](size_t row) {
  if (gram_.count() > 0) return gram_.floats(row);
  const size_t count = kernel_.samples().count();
  if (const auto known = places_.find(row); known != places_.end()) {
    recent_.splice(recent_.begin(), recent_, known->second);
    return recent_.front().second.data();
  }
  if (recent_.size() < capacity_) {
    recent_.emplace_front(row, std::vector<float>(round_up(count, 8)));
  } else {
    recent_.splice(recent_.begin(), recent_, std::prev(recent_.end()));
    places_.erase(std::exchange(recent_.front().first, row));
  }
  places_[row] = recent_.begin();
  float* values = recent_.front().second.data();
  parallel_blocks(count, 32 * block_for(kernel_.samples().dims()), [&](size_t first, size_t last) {
    kernel_.evaluate(kernel_.samples(), row, row + 1, first, last, values + first, count);
  });
  return values;
}

}  // namespace vw
