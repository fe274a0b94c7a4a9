#include "subspace/classifier.h"

#include <algorithm>
#include <cmath>

#include "algebra/vectors.h"
#include "runtime/error.h"
#include "runtime/folds.h"
#include "runtime/groups.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

constexpr double kMostSubsets = 2e6;

void require_labels(Rows samples, std::span<const int32_t> labels, size_t classes) {
  require(labels.size() == samples.count &&
              std::ranges::all_of(
                  labels, [&](int32_t label) { return label < static_cast<int64_t>(classes); }),
          "each sample needs one of the classes");
  require_finite(samples);
}

}  // namespace

SubspaceClassifier::SubspaceClassifier(Rows samples, std::span<const int32_t> labels,
                                       size_t classes, const SubspaceOptions& options)
    : starts_{0}, sparse_(options.lambda > 0) {
  require_labels(samples, labels, classes);
  const Groups members(labels, classes);
  std::vector<uint32_t> order;
  double subsets = 0, factors = 0;
  for (size_t label = 0; label < classes; ++label) {
    const size_t count = members[label].size();
    order.insert(order.end(), members[label].begin(), members[label].end());
    starts_.push_back(order.size());
    subsets += subset_count(count, options.flats.kappa);
    factors += std::pow(std::min({options.flats.kappa, count, samples.dims}), 2) *
               static_cast<double>(options.flats.kappa < count ? count : 1);
  }
  require(!options.flats.exact || options.flats.kappa == 1 || subsets <= kMostSubsets,
          "the exact form would try over 2 million subsets for each vector; lower kappa, or use "
          "the fast form");
  require(sparse_ || options.flats.exact || factors <= 5e8,
          "the subspaces would take over 2 GB; lower kappa");
  samples_ = Matrix::floats_of(Matrix::gather(samples, order).rows());
  // Affine distances do not depend on the origin, and products about the mean lose least.
  origin_ = options.flats.affine && !sparse_ ? mean_row(samples_.rows())
                                             : std::vector<float>(samples.dims);
  prepare(samples_);
  if (sparse_) {
    coder_.emplace(samples_.rows(), options.lambda);
    return;
  }
  flats_.resize(classes);
  parallel_blocks_with_progress(
      classes, 1, [&](size_t label, size_t) { flats_[label].emplace(own(label), options.flats); });
}

void SubspaceClassifier::prepare(Matrix& rows) const {
  for (size_t i = 0; i < rows.count(); ++i) {
    simd::add_scaled(origin_.data(), -1, rows.dims(), rows.floats(i));
    if (sparse_) scale_to_unit(rows.floats(i), rows.dims());
  }
}

void SubspaceClassifier::measure_flats(Rows vectors, size_t kappas, float* out) const {
  const size_t batches = divide_up(vectors.count, simd::kBatch);
  std::vector<simd::Batch> columns(batches * vectors.dims), squares(batches), distances(kappas);
  for (size_t i = 0; i < vectors.count; ++i) {
    simd::Batch* own = &columns[i / simd::kBatch * vectors.dims];
    for (size_t dim = 0; dim < vectors.dims; ++dim)
      own[dim][i % simd::kBatch] = vectors.floats(i)[dim];
    simd::precise_products(vectors.floats(i), vectors.slice(i, i + 1),
                           &squares[i / simd::kBatch][i % simd::kBatch]);
  }
  // Class by class, so that its samples and factors stay in cache.
  for (size_t label = 0; label < flats_.size(); ++label) {
    checkpoint();
    for (size_t i = 0; i < vectors.count; ++i) {
      if (i % simd::kBatch == 0)
        flats_[label]->measure(&columns[i / simd::kBatch * vectors.dims], squares[i / simd::kBatch],
                               distances);
      for (size_t k = 0; k < kappas; ++k)
        out[(i * flats_.size() + label) * kappas + k] =
            static_cast<float>(std::sqrt(distances[k][i % simd::kBatch]));
    }
  }
}

void SubspaceClassifier::measure_residuals(Rows vectors, float* out) const {
  const Matrix codes = coder_->code(vectors);
  std::vector<float> rest(vectors.dims);
  for (size_t i = 0; i < vectors.count; ++i) {
    for (size_t label = 0; label + 1 < starts_.size(); ++label) {
      vectors.copy_row(i, rest.data());
      for (size_t j = starts_[label]; j < starts_[label + 1]; ++j) {
        if (std::abs(codes.floats(i)[j]) > 1e-7f)
          simd::add_scaled(samples_.floats(j), -codes.floats(i)[j], rest.size(), rest.data());
      }
      *out++ = std::sqrt(simd::dot(rest.data(), rest.data(), rest.size()));
    }
  }
}

Matrix SubspaceClassifier::measure(Rows vectors, size_t kappas) const {
  require(vectors.dims == samples_.dims(), "the vectors are not as wide as the model's");
  require_finite(vectors);
  Matrix distances(Element::kFloat, vectors.count, (starts_.size() - 1) * kappas);
  parallel_blocks_with_progress(vectors.count, 2 * simd::kBatch, [&](size_t begin, size_t end) {
    Matrix block = Matrix::floats_of(vectors.slice(begin, end));
    prepare(block);
    sparse_ ? measure_residuals(block.rows(), distances.floats(begin))
            : measure_flats(block.rows(), kappas, distances.floats(begin));
  });
  return distances;
}

std::vector<double> accuracy_by_kappa(Rows samples, std::span<const int32_t> labels, size_t classes,
                                      size_t most_kappa, size_t folds, uint64_t seed,
                                      std::span<const int32_t> groups) {
  require_labels(samples, labels, classes);
  require(std::ranges::all_of(labels, [](int32_t label) { return label >= 0; }),
          "each sample needs one of the classes");
  const std::vector<int32_t> fold_of = assign_folds(labels, classes, folds, seed, groups);
  const Groups members(labels, classes), held_out(fold_of, folds);
  size_t largest = 1, tested = 0;
  for (size_t label = 0; label < classes; ++label) {
    const size_t count = members[label].size();
    largest = std::max(largest, count - divide_up(count, folds));
    tested += count > 0 && fold_of[members[label][0]] >= 0;
  }
  // From `largest` on, κ means all samples.
  const size_t kappas = std::min({most_kappa, largest - 1, samples.dims});
  std::vector<double> accuracies(kappas + 1);
  for (size_t fold = 0; fold < folds; ++fold) {
    std::vector<int32_t> training(labels.begin(), labels.end());
    for (const uint32_t i : held_out[fold]) training[i] = -1;
    const Matrix vectors = Matrix::gather(samples, held_out[fold]);
    const auto score = [&](size_t kappa, size_t count, double* out) {
      if (count == 0 || vectors.count() == 0) return;
      const Matrix distances =
          SubspaceClassifier(samples, training, classes, {{kappa, false, true}, 0})
              .measure(vectors.rows(), count);
      for (size_t i = 0; i < vectors.count(); ++i) {
        const auto truth = static_cast<size_t>(labels[held_out[fold][i]]);
        for (size_t k = 0; k < count; ++k) {
          const auto at = [&](size_t label) { return distances.floats(i)[label * count + k]; };
          // A tie is no success: flats that fill the space are all at distance 0.
          bool nearest = true;
          for (size_t label = 0; label < classes; ++label)
            nearest &= label == truth || at(truth) < at(label);
          out[k] += nearest / static_cast<double>(members[truth].size() * tested);
        }
      }
    };
    score(kappas, kappas, accuracies.data());
    score(SIZE_MAX, 1, &accuracies.back());
  }
  return accuracies;
}

}  // namespace vw
