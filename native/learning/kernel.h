#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "learning/samples.h"

namespace vw {

enum class KernelKind {
  kLinear,
  kRbf,
  kIntersection,
  kChiSquared,
  kExponentialChiSquared,
  kPrecomputed
};

// A kernel against one fixed set of samples. With kPrecomputed, a sample is its row of values.
class Kernel {
 public:
  // A gamma of 0 is replaced by the inverse of the samples' mean distance.
  Kernel(KernelKind kind, float gamma, Samples samples);

  KernelKind kind() const { return kind_; }
  float gamma() const { return gamma_; }
  const Samples& samples() const { return samples_; }

  // Refuses samples that the kernel is not defined for.
  void check(const Samples& others) const;

  // Rows [begin, end) of `others` against the samples [first, last).
  void evaluate(const Samples& others, size_t begin, size_t end, size_t first, size_t last,
                float* out, size_t step) const;

  // Each sample against itself.
  std::vector<float> diagonal() const;

  // Half the mean squared distance between the samples in the kernel's own space.
  float spread() const;

  // All samples against each other, with rows padded by zeros to a multiple of 8.
  Matrix gram() const;

 private:
  bool is_exponential() const;
  void add_base(const Samples& a, size_t begin, size_t end, const Samples& b, size_t first,
                size_t last, float* out, size_t step) const;
  std::vector<float> base_diagonal(const Samples& samples, size_t begin, size_t end) const;

  KernelKind kind_;
  float gamma_;
  Samples samples_;
  std::vector<float> own_;  // The base kernel of each sample with itself.
};

// Rows of the Gram matrix for one solver: from the whole matrix if there is one, and otherwise
// computed when asked for, with the latest kept.
class KernelRows {
 public:
  KernelRows(const Kernel& kernel, const Matrix& gram, size_t cache_bytes);

  // Valid until two more have been asked for.
  const float* operator[](size_t row);

 private:
  using Cached = std::pair<size_t, std::vector<float>>;

  const Kernel& kernel_;
  const Matrix& gram_;
  size_t capacity_;
  std::list<Cached> recent_;
  std::unordered_map<size_t, std::list<Cached>::iterator> places_;
};

}  // namespace vw
