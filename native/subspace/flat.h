#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "simd/flats.h"

namespace vw {

// The affine hull of some samples, or the subspace that they span, built up one sample at a time
// from inner products alone: a Cholesky factor of the Gram matrix of its directions.
class Flat {
 public:
  static constexpr uint32_t kOrigin = UINT32_MAX;

  // The first sample, or kOrigin for a subspace. `product(i, j)` is that of two samples.
  template <class Product>
  Flat(uint32_t base, const Product& product)
      : base_(base), base_square_(base == kOrigin ? 0 : product(base, base)) {}

  size_t rank() const { return members_.size(); }

  // Returns false, and changes nothing, if the sample already lies in the flat.
  template <class Product>
  bool extend(uint32_t sample, const Product& product) {
    const double with_base = base_ == kOrigin ? 0 : product(sample, base_);
    const double own = product(sample, sample);
    const size_t start = factor_.size();
    double rest = own - 2 * with_base + base_square_;
    for (size_t i = 0; i < rank(); ++i) {
      const double along =
          coordinate(i, product(sample, members_[i]) - with_base, factor_.data() + start);
      factor_.push_back(along);
      rest -= along * along;
    }
    // Samples are floats, so what lies in the flat may seem to be off it by their rounding.
    if (!(rest > 1e-10 * (own + base_square_))) {
      factor_.resize(start);
      return false;
    }
    factor_.push_back(1 / std::sqrt(rest));
    members_.push_back(sample);
    shifts_.push_back(with_base - base_square_);
    return true;
  }

  void retract() {
    factor_.resize(factor_.size() - rank());
    members_.pop_back();
    shifts_.pop_back();
  }

  // `products` are those of a batch of points with every sample.
  simd::FlatParts parts(const simd::Batch* products) const {
    static constexpr simd::Batch kZeros{};
    return {base_ == kOrigin ? &kZeros : products + base_, base_square_, members_, shifts_.data(),
            factor_.data()};
  }

 private:
  double coordinate(size_t i, double product, const double* earlier) const {
    const double* row = &factor_[i * (i + 1) / 2];
    double value = product - shifts_[i];
    for (size_t j = 0; j < i; ++j) value -= row[j] * earlier[j];
    return value * row[i];
  }

  uint32_t base_;
  double base_square_;
  std::vector<uint32_t> members_;
  std::vector<double> shifts_;  // base · (member - base)
  std::vector<double> factor_;  // Rows of the lower triangle, with the diagonal inverted.
};

}  // namespace vw
