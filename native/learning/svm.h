#pragma once

#include <vector>

#include "learning/calibration.h"
#include "learning/kernel.h"

namespace vw {

struct SvmOptions {
  KernelKind kernel;
  float gamma;               // 0 to take it from the data.
  std::vector<float> costs;  // Ascending candidates for C; none to take them from the data.
  size_t folds;
  bool calibrate;
  double tolerance;
  size_t cache_bytes;
  uint64_t seed;
  std::vector<int32_t> groups;  // As assign_folds takes them.
};

// One machine against the rest for each class. This is all that is saved.
struct SvmModel {
  KernelKind kernel;
  float gamma;
  size_t classes;
  bool exclusive;
  // The support vectors, and a row of coefficients for each. With the linear kernel these are the
  // machines' weights, and need no coefficients; with a precomputed one there are only
  // coefficients.
  Samples vectors;
  std::shared_ptr<const Matrix> coefficients;
  std::vector<float> biases;
  std::vector<float> origin;  // Subtracted from every vector first, if there is one.
  Calibration calibration;
};

struct Trial {
  float cost;
  double accuracy;  // Cross-validated: the mean over the classes.
  double loss;      // The log loss of the calibrated decisions, summed over the held-out samples.
};

struct SvmTraining {
  SvmModel model;
  float cost;
  std::vector<Trial> trials;
};

SvmTraining train_svm(Samples samples, const Targets& targets, const SvmOptions& options);

class SvmPredictor {
 public:
  explicit SvmPredictor(SvmModel model);

  // A row of scores for each sample, and a row of the plain decisions.
  std::pair<Matrix, Matrix> predict(Samples samples) const;

 private:
  SvmModel model_;
  Kernel kernel_;
};

// The samples less an origin.
Samples shifted(const Samples& samples, std::span<const float> origin);

}  // namespace vw
