#include "encoding/aggregation.h"

#include <algorithm>
#include <cmath>

#include "algebra/vectors.h"
#include "runtime/error.h"

namespace vw {

Aggregator::Aggregator(Projection projection, Mixture mixture, size_t bands)
    : projection_(std::move(projection)), mixture_(std::move(mixture)), bands_(bands) {
  const size_t count = mixture_.means.count();
  const bool fisher = !mixture_.weights.empty();
  require_intact(
      count > 0 && bands <= 256 && mixture_.dims() == projection_.dims() &&
          projection_.offset.size() == projection_.dims() &&
          (!fisher || (mixture_.components() == count && mixture_.variances.count() == count &&
                       mixture_.variances.dims() == mixture_.dims())),
      "the parts of the encoder do not fit together");
  for (const Rows part : {projection_.axes.rows(), mixture_.means.rows(),
                          Rows::of(projection_.offset.data(), 1, projection_.dims())})
    require_finite(part);
  if (fisher) {
    counter_.emplace(mixture_);
  } else {
    nearest_.emplace(mixture_.means.rows());
  }
}

uint32_t Aggregator::band_of(Rows descriptors, size_t row) const {
  if (bands_ == 0) return 0;
  const float height = std::clamp(descriptors.at(row, descriptors.dims - 1), 0.0f, 255.0f);
  return static_cast<uint32_t>((height + 0.5f) * static_cast<float>(bands_) / 256);
}

Matrix Aggregator::count_softly(Rows descriptors) const {
  const auto source = [&](size_t begin, size_t end, float* out, uint32_t* groups) {
    projection_.apply(descriptors.slice(begin, end), out, counter_->width());
    for (size_t row = begin; row < end; ++row) groups[row - begin] = band_of(descriptors, row);
  };
  return counter_->count(descriptors.count, std::max<size_t>(1, bands_), source).sums;
}

// Rows of [sum, count].
Matrix Aggregator::count_by_nearest(Rows descriptors) const {
  const size_t dims = mixture_.dims();
  const Matrix points = projection_.apply(descriptors);
  const Neighbours nearest = nearest_->find(points.rows(), 1);
  Matrix sums = Matrix::zeros(std::max<size_t>(1, bands_) * mixture_.means.count(), dims + 1);
  for (size_t row = 0; row < descriptors.count; ++row) {
    require(nearest.indices[row] >= 0, "a descriptor is too large");
    float* own =
        sums.floats(band_of(descriptors, row) * mixture_.means.count() + nearest.indices[row]);
    simd::add_scaled(points.floats(row), 1, dims, own);
    ++own[dims];
  }
  return sums;
}

// The gradients of the log-likelihood by the mean and by the deviation, whitened.
void Aggregator::write_fisher(const float* sums, size_t component, float* out) const {
  const size_t dims = mixture_.dims();
  const float mass = sums[2 * dims];
  const float scale = 1 / std::sqrt(mixture_.weights[component]);
  const float* means = mixture_.means.floats(component);
  const float* variances = mixture_.variances.floats(component);
  for (size_t i = 0; i < dims; ++i) {
    const float first = sums[i] - mass * means[i];
    const float second = sums[dims + i] - means[i] * (sums[i] + first);
    out[i] = scale * first / std::sqrt(variances[i]);
    out[dims + i] = scale * std::sqrt(0.5f) * (second / variances[i] - mass);
  }
  take_signed_roots({out, 2 * dims});
}

// Each centre's part gets unit length, so that no repeated texture dominates (Arandjelović 2013).
void Aggregator::write_vlad(const float* sums, size_t component, float* out) const {
  const size_t dims = mixture_.dims();
  std::copy_n(sums, dims, out);
  simd::add_scaled(mixture_.means.floats(component), -sums[dims], dims, out);
  take_signed_roots({out, dims});
  scale_to_unit(out, dims);
}

std::vector<float> Aggregator::encode(Rows descriptors) const {
  require(descriptors.dims == projection_.axes.count(),
          "the descriptors are not as wide as the encoder's");
  require_finite(descriptors);
  const Matrix sums = counter_ ? count_softly(descriptors) : count_by_nearest(descriptors);
  const size_t components = mixture_.means.count();
  Matrix whole = Matrix::zeros(components, sums.dims());
  for (size_t first = 0; first < sums.count(); first += components) {
    simd::add_scaled(sums.floats(first), 1, components * sums.dims(), whole.floats(0));
  }

  const size_t part = (counter_ ? 2 : 1) * mixture_.dims();
  std::vector<float> encoded((1 + bands_) * components * part);
  for (size_t region = 0; region <= bands_; ++region) {
    float* out = &encoded[region * components * part];
    for (size_t k = 0; k < components; ++k) {
      const float* own = region == 0 ? whole.floats(k) : sums.floats((region - 1) * components + k);
      counter_ ? write_fisher(own, k, out + k * part) : write_vlad(own, k, out + k * part);
    }
    scale_to_unit(out, components * part);
  }
  scale_to_unit(encoded.data(), encoded.size());
  return encoded;
}

}  // namespace vw
