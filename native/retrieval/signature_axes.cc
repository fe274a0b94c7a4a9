#include "retrieval/signature_axes.h"

#include <cmath>
#include <numeric>

#include "algebra/eigen.h"
#include "algebra/orthonormal.h"
#include "algebra/vectors.h"
#include "features/features.h"
#include "runtime/error.h"

namespace vw {
namespace {

constexpr size_t kHalf = kDescriptorDims / 2;
constexpr size_t kSampledWords = 2048;
constexpr size_t kNeighbours = 4;
// Between none, at which the bits repeat one another, and ½, at which the noisy ones weigh as much
// as any.
constexpr float kWhitening = 0.25f;

// The steps between neighbouring words are spread much as residuals are, and need no images.
Matrix steps_between(const Quantizer& words) {
  const Rows centres = words.centres();
  std::vector<uint32_t> sampled(std::min(kSampledWords, centres.count));
  for (size_t i = 0; i < sampled.size(); ++i)
    sampled[i] = static_cast<uint32_t>(i * centres.count / sampled.size());
  const Matrix points = Matrix::gather(centres, sampled);
  const size_t k = std::min(kNeighbours + 1, centres.count);
  const Neighbours nearest = words.find(points.rows(), {SearchMethod::kAuto, k, 0});
  Matrix steps(Element::kFloat, nearest.indices.size(), kDescriptorDims);
  for (size_t i = 0; i < steps.count(); ++i)
    simd::subtract_rows(points.rows(), i / k, centres, nearest.indices[i], steps.floats(i));
  return steps;
}

// Mirroring swaps the first 64 bins with the last. `sign` picks the part that it keeps or reverses.
Eigen principal_axes(const Matrix& steps, float sign) {
  Matrix folded(Element::kFloat, steps.count(), kHalf);
  for (size_t i = 0; i < steps.count(); ++i)
    for (size_t bin = 0; bin < kHalf; ++bin)
      folded.floats(i)[bin] = steps.floats(i)[bin] + sign * steps.floats(i)[mirrored_bin(bin)];
  Matrix scatter = multiply(factor(transpose(folded.rows()).rows()), factor(folded.rows()),
                            {kHalf, steps.count(), kHalf});
  float trace = 1;
  for (size_t i = 0; i < kHalf; ++i) trace += scatter.floats(i)[i];
  // A few words say little, and then the axes are nearly random.
  for (size_t i = 0; i < kHalf; ++i)
    scatter.floats(i)[i] += 4 * trace / static_cast<float>(steps.count());
  return decompose_symmetric(scatter.rows());
}

}  // namespace

// A random rotation of the leading principal axes, partly whitened.
Matrix make_signature_axes(const Quantizer& words, size_t bits, uint64_t seed) {
  require(words.centres().dims == kDescriptorDims, "an index needs a vocabulary of 128 dimensions");
  Random random(seed);
  const Matrix steps = steps_between(words);
  Matrix axes = Matrix::zeros(kDescriptorDims, kDescriptorDims);
  for (const size_t half : {0, 1}) {
    const float sign = half == 0 ? 1 : -1;
    const auto [values, vectors] = principal_axes(steps, sign);
    const Matrix rotation = random_orthonormal(bits / 2, bits / 2, random);
    for (size_t i = 0; i < bits / 2; ++i) {
      float* axis = axes.floats(half * kHalf + i);
      for (size_t j = 0; j < bits / 2; ++j) {
        const float weight = std::pow(values[j] / values[0], -kWhitening);
        simd::add_scaled(vectors.floats(j), rotation.floats(i)[j] * weight, kHalf, axis);
      }
      for (size_t bin = 0; bin < kHalf; ++bin) axis[mirrored_bin(bin)] = sign * axis[bin];
      scale_to_unit(axis, kDescriptorDims);
    }
  }
  return axes;
}

}  // namespace vw
