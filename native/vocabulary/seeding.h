#pragma once

#include "runtime/matrix.h"
#include "runtime/random.h"

namespace vw {

// k of the points, by k-means++ (Arthur and Vassilvitskii 2007).
Matrix seed_plus_plus(Rows points, size_t k, Random& random);

// A uniform sample of rows from a stream of unknown length.
class Reservoir {
 public:
  Reservoir(size_t capacity, uint64_t seed) : capacity_(capacity), random_(seed) {}

  void add(Rows batch);
  Matrix take();

 private:
  size_t capacity_;
  Random random_;
  size_t seen_ = 0;
  Matrix kept_;
};

}  // namespace vw
