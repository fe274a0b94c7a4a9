#pragma once

#include <optional>
#include <vector>

#include "encoding/mixture.h"
#include "encoding/projection.h"
#include "vocabulary/exact_search.h"

namespace vw {

// Fisher vectors (Perronnin, Sánchez and Mensink 2010) and VLAD (Jégou et al. 2010). A mixture
// with means alone gives VLAD.
class Aggregator {
 public:
  // With `bands`, the last column of the descriptors is their height in 256ths, and that many
  // horizontal bands are encoded after the whole image.
  Aggregator(Projection projection, Mixture mixture, size_t bands);

  // Of unit length, or zeros if there are no descriptors.
  std::vector<float> encode(Rows descriptors) const;

 private:
  Matrix count_softly(Rows descriptors) const;
  Matrix count_by_nearest(Rows descriptors) const;
  void write_fisher(const float* sums, size_t component, float* out) const;
  void write_vlad(const float* sums, size_t component, float* out) const;
  uint32_t band_of(Rows descriptors, size_t row) const;

  Projection projection_;
  Mixture mixture_;
  size_t bands_;
  std::optional<MomentCounter> counter_;
  std::optional<ExactSearch> nearest_;
};

}  // namespace vw
