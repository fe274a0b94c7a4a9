#pragma once

#include <span>
#include <vector>

#include "common/matrix.h"
#include "subspace/flat.h"

namespace vw {

struct FlatOptions {
  size_t kappa;  // Samples in a flat. As many as the class has, or more, means all of them.
  bool exact;    // Every subset, and not only each sample with its nearest class mates.
  bool affine;
};

// How many subsets the exact form tries for a class.
double subset_count(size_t samples, size_t kappa);

// The nearest constrained subspace of one class (Liao et al. 2014). `samples` must outlive it.
class ClassFlats {
 public:
  ClassFlats(Rows samples, const FlatOptions& options);

  // The squared distances with 1, 2, ... `out.size()` samples a flat. The fast form has them all for
  // the price of the last. Otherwise only the last is meaningful.
  void measure(Flat::Point point, std::span<double> out) const;

 private:
  struct Nested {
    Flat flat;
    std::vector<uint32_t> ranks;  // After each number of samples.
  };

  void search(Flat& flat, size_t next, size_t left, double distance, Flat::Point point, double* coordinates, double& best) const;

  Rows samples_;
  FlatOptions options_;
  std::vector<Nested> flats_;
  std::vector<double> gram_;  // For the exact form.
};

}  // namespace vw
