#pragma once

#include <vector>

#include "runtime/matrix.h"
#include "topics/document.h"

namespace vw {

struct Inference {
  std::vector<int32_t> samples;  // Each site's topic, once for each kept sweep.
  std::vector<Topic> topics;     // The commonest of those.
  std::vector<float> theta;
};

// Samples the topics of new documents, with φ fixed. A document's result depends on no other.
class TopicInferrer {
 public:
  TopicInferrer(const GibbsSettings& settings, Rows phi, uint64_t seed);

  Inference infer(Document document, size_t burn_in, size_t samples) const;

  // Document completion: θ comes from every other word, and this is the log-likelihood of the rest.
  double complete(Document document, size_t burn_in, size_t samples) const;

 private:
  GibbsSettings settings_;
  Matrix phi_;  // A row for each word.
  uint64_t seed_;
};

struct WindowOptions {
  size_t bins;
  size_t side;  // In sites. The windows tile the grid, and those at its far edges are smaller.
  bool context;
};

// For each window, row by row, the square-rooted histogram of its labels. With `context` it is
// followed by that of the window three times as large, and by that of the whole grid.
Matrix window_histograms(std::span<const int32_t> labels, size_t columns, size_t rows,
                         const WindowOptions& options);

}  // namespace vw
