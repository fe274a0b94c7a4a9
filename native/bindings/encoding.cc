#include <algorithm>

#include "algebra/vectors.h"
#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "encoding/aggregation.h"
#include "encoding/histograms.h"
#include "runtime/random.h"
#include "vocabulary/idf.h"
#include "vocabulary/kmeans.h"

namespace vw::bindings {
namespace {

Napi::Value histograms(const Fields& args) {
  const PyramidOptions options{
      args.size("bins", 1), args.size("levels", 1), args.flag("weighted"),
      args.choice<Normalisation>("normalize", {"none", "l1", "l2", "root"})};
  auto work = [labels = args.array<int32_t>("labels"),
               keypoints = args.array<Keypoint>("keypoints"), width = args.real("width"),
               height = args.real("height"),
               options] { return pyramid_histograms(labels, {keypoints, width, height}, options); };
  return run_job(args, std::move(work), to_floats);
}

Napi::Value learn_idf(const Fields& args) {
  const auto work = [counts = args.matrix("counts")] {
    const Rows rows = counts->rows();
    require_finite(rows);
    std::vector<size_t> frequencies(rows.dims);
    for (size_t row = 0; row < rows.count; ++row) {
      for (size_t word = 0; word < rows.dims; ++word) frequencies[word] += rows.at(row, word) > 0;
    }
    std::vector<float> idf;
    for (const size_t frequency : frequencies)
      idf.push_back(inverse_document_frequency(rows.count, frequency));
    return idf;
  };
  return run_job(args, work, to_floats);
}

Napi::Value apply_idf(const Fields& args) {
  const auto work = [counts = args.matrix("counts"), idf = args.array<float>("idf")] {
    require(counts->dims() == idf.size(), "the histograms are not as wide as the model's");
    require_finite(counts->rows());
    Matrix weighted = Matrix::floats_of(counts->rows());
    for (size_t row = 0; row < weighted.count(); ++row) {
      std::transform(idf.begin(), idf.end(), weighted.floats(row), weighted.floats(row),
                     std::multiplies());
      scale_to_unit(weighted.floats(row), idf.size());
    }
    return weighted;
  };
  return run_job(args, work, to_native_matrix);
}

// Up to `most` features, chosen at random if there are more.
Napi::Value pick_features(const Fields& args) {
  const auto work = [features = read_features(Fields(args["features"])), most = args.size("most"),
                     positions = args.flag("positions"), seed = args.size("seed")] {
    const size_t count = features->keypoints.size();
    const std::vector<uint32_t> picks =
        most < count ? Random(seed).choose(most, count) : count_up(0, count);
    return positions ? with_positions(*features, picks)
                     : Matrix::gather(features->descriptors.rows(), picks);
  };
  return run_job(args, work, to_native_matrix);
}

Napi::Value learn_aggregator(const Fields& args) {
  const auto work = [sample = args.matrix("sample"), dims = args.size("pcaDims", 1),
                     positions = args.flag("positions") ? kPositionDims : 0,
                     spatial = args.flag("spatial"), count = args.size("components", 1),
                     iterations = args.size("iterations"), fisher = args.flag("fisher"),
                     seed = args.size("seed")] {
    require_finite(sample->rows());
    Projection projection = Projection::learn(sample->rows(), dims, positions, spatial);
    const Matrix points = projection.apply(sample->rows());
    Mixture mixture = fisher ? Mixture::learn(points.rows(), count, iterations, seed)
                             : Mixture{{}, cluster(points.rows(), count, iterations, seed), {}};
    return std::pair(std::move(projection), std::move(mixture));
  };
  return run_job(args, work, [](Napi::Env env, const std::pair<Projection, Mixture>& learned) {
    const auto& [projection, mixture] = learned;
    return to_object(
        env, {{"axes", to_array(env, projection.axes.rows())},
              {"offset", to_array(env, projection.offset)},
              {"weights", to_array(env, mixture.weights)},
              {"means", to_array(env, mixture.means.rows())},
              {"variances", to_array<float>(env, {mixture.variances.floats(0),
                                                  mixture.variances.count() * mixture.dims()})}});
  });
}

Napi::Value create_aggregator(const Fields& args) {
  const auto offset = args.array<float>("offset");
  const auto floats = [&](const char* name) {
    const auto values = args.array<float>(name);
    require_intact(!offset.empty() && values.size() % offset.size() == 0,
                   "the parts of the encoder do not fit together");
    return Matrix::copy_of(Rows::of(values.data(), values.size() / offset.size(), offset.size()));
  };
  return to_handle(args.env(),
                   std::make_shared<const Aggregator>(
                       Projection{floats("axes"), offset},
                       Mixture{args.array<float>("weights"), floats("means"), floats("variances")},
                       args.size("bands")));
}

Napi::Value aggregate(const Fields& args) {
  const auto work = [aggregator = args.handle<const Aggregator>("aggregator"),
                     rows = args.matrix("rows")] { return aggregator->encode(rows->rows()); };
  return run_job(args, work, to_floats);
}

}  // namespace

void define_encoding(Napi::Object exports) {
  define(exports, "histograms", histograms);
  define(exports, "learnIdf", learn_idf);
  define(exports, "applyIdf", apply_idf);
  define(exports, "pickFeatures", pick_features);
  define(exports, "learnAggregator", learn_aggregator);
  define(exports, "createAggregator", create_aggregator);
  define(exports, "aggregate", aggregate);
}

}  // namespace vw::bindings
