#pragma once

#include <span>
#include <vector>

#include "runtime/matrix.h"
#include "subspace/flat.h"

namespace vw {

struct FlatOptions {
  size_t kappa;  // Samples in a flat. As many as the class has, or more, means all of them.
  bool exact;    // Every subset, and not only each sample with its nearest class mates.
  bool affine;
};

// How many subsets the exact form tries for a class.
double subset_count(size_t samples, size_t kappa);

// The nearest constrained subspace of one class (Liao et al. 2014).
class ClassFlats {
 public:
  ClassFlats(Rows samples, const FlatOptions& options);

  // The squared distances of a batch, which is given dimension by dimension. `out` takes them for
  // κ = 1, 2, ... and last for the model's own; only the fast form has more than that last.
  void measure(const simd::Batch* vectors, const simd::Batch& squares,
               std::span<simd::Batch> out) const;

 private:
  struct Nested {
    Flat flat;
    std::vector<uint32_t> ranks;  // After each number of samples.
  };

  template <class Visit>
  void each_subset(Flat& flat, size_t next, size_t left, const Visit& visit) const;

  size_t count_;
  size_t dims_;
  std::vector<double> samples_;
  FlatOptions options_;
  std::vector<Nested> flats_;
  std::vector<double> gram_;  // For the exact form.
};

}  // namespace vw
