#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/matrix.h"
#include "subspace/class_flats.h"
#include "subspace/sparse_coder.h"

namespace vw {

struct SubspaceOptions {
  FlatOptions flats;
  float lambda;  // Above 0 for sparse representation (Wright et al. 2009), which has no flats.
};

// Measures the distance from a vector to every class.
class SubspaceClassifier {
 public:
  // Samples with a negative label are left out.
  SubspaceClassifier(Rows samples, std::span<const int32_t> labels, size_t classes,
                     const SubspaceOptions& options);

  // For each vector and class, `kappas` distances, as ClassFlats gives them.
  Matrix measure(Rows vectors, size_t kappas = 1) const;

 private:
  Rows own(size_t label) const { return samples_.rows().slice(starts_[label], starts_[label + 1]); }
  void prepare(Matrix& rows) const;
  void measure_flats(Rows vectors, size_t kappas, float* out) const;
  void measure_residuals(Rows vectors, float* out) const;

  Matrix samples_;  // Class by class.
  std::vector<size_t> starts_;
  std::vector<float> origin_;
  bool sparse_;
  std::vector<std::optional<ClassFlats>> flats_;
  std::optional<SparseCoder> coder_;
};

// The cross-validated mean accuracy over the classes at κ = 1, 2, ... and last with all samples.
std::vector<double> accuracy_by_kappa(Rows samples, std::span<const int32_t> labels, size_t classes,
                                      size_t most_kappa, size_t folds, uint64_t seed,
                                      std::span<const int32_t> groups);

}  // namespace vw
