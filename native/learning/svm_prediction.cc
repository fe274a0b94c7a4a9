#include <algorithm>

#include "algebra/vectors.h"
#include "learning/svm.h"
#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {

Samples shifted(const Samples& samples, std::span<const float> origin) {
  Matrix moved(Element::kFloat, samples.count(), samples.dims());
  parallel_blocks(samples.count(), block_for(samples.dims() / 8), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      std::ranges::transform(origin, moved.floats(i), std::negate());
      samples.add_to(i, 1, moved.floats(i));
    }
  });
  return Samples(std::move(moved));
}

SvmPredictor::SvmPredictor(SvmModel model)
    : model_(std::move(model)),
      kernel_(model_.kernel, model_.gamma > 0 ? model_.gamma : 1, model_.vectors) {
  const size_t machines = model_.exclusive && model_.classes == 2 ? 1 : model_.classes;
  const size_t terms =
      model_.kernel == KernelKind::kPrecomputed ? model_.vectors.dims() : model_.vectors.count();
  const Rows coefficients = model_.coefficients->rows();
  const Calibration& calibration = model_.calibration;
  require_intact(model_.biases.size() == machines &&
                     calibration.offsets.size() == calibration.slopes.size() &&
                     (calibration.slopes.empty() || calibration.slopes.size() == machines) &&
                     (model_.origin.empty() || model_.origin.size() == model_.vectors.dims()) &&
                     (model_.kernel == KernelKind::kLinear
                          ? terms == machines
                          : !coefficients.is_bytes() && coefficients.count == terms &&
                                coefficients.dims == machines),
                 "the parts of the SVM do not fit together");
}

std::pair<Matrix, Matrix> SvmPredictor::predict(Samples samples) const {
  kernel_.check(samples);
  if (!model_.origin.empty()) samples = shifted(samples, model_.origin);
  const bool linear = model_.kernel == KernelKind::kLinear;
  const size_t machines = model_.biases.size();
  const size_t terms = linear ? machines : model_.coefficients->count();
  Matrix scores(Element::kFloat, samples.count(), model_.classes);
  Matrix plain(Element::kFloat, samples.count(), model_.classes);
  // Row by row, so that a sample's result is the same alone and in a batch.
  parallel_blocks_with_progress(
      samples.count(), 64 * block_for(terms * samples.dims()), [&](size_t begin, size_t end) {
        std::vector<float> values(terms), decisions;
        for (size_t i = begin; i < end; ++i) {
          kernel_.evaluate(samples, i, i + 1, 0, terms, values.data(), terms);
          decisions = model_.biases;
          if (linear) {
            simd::add_scaled(values.data(), 1, machines, decisions.data());
          } else {
            simd::multiply_add({values.data(), terms}, factor(model_.coefficients->rows()),
                               {1, terms, machines}, decisions.data(), machines);
          }
          to_scores(decisions, model_.calibration, model_.exclusive,
                    {scores.floats(i), model_.classes});
          to_scores(decisions, {}, model_.exclusive, {plain.floats(i), model_.classes});
        }
      });
  return {std::move(scores), std::move(plain)};
}

}  // namespace vw
