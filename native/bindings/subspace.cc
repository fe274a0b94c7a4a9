#include "algebra/vectors.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "subspace/classifier.h"
#include "subspace/sensing.h"

namespace vw::bindings {
namespace {

Napi::Value draw_rows(const Fields& args) {
  const auto work = [count = args.size("count", 1), dims = args.size("dims", 1),
                     orthonormal = args.flag("orthonormal"), seed = args.size("seed"),
                     stream = args.size("stream")] {
    require(dims <= (size_t{1} << 29) / count, "the projection would take over 2 GB");
    return random_rows(count, dims, orthonormal, seed, stream);
  };
  return run_job(args, work, to_native_matrix);
}

Napi::Value measure(const Fields& args) {
  const auto work = [image = args.matrix("image"), left = args.matrix("left"),
                     right = args.matrix("right"), unit = args.flag("unit")] {
    Matrix measurements = measure_image(image->rows(), left->rows(), right->rows());
    if (unit) scale_to_unit(measurements.floats(0), measurements.count() * measurements.dims());
    return measurements;
  };
  return run_job(args, work, to_native_matrix);
}

Napi::Value recover(const Fields& args) {
  const auto work = [measurements = args.matrix("measurements"), left = args.matrix("left"),
                     right = args.matrix("right"), iterations = args.size("iterations"),
                     recovery = args.choice<Recovery>(
                         "method", {"joint-tv", "two-step-tv", "two-step-l1", "least-squares"})] {
    return recover_image(measurements->rows(), left->rows(), right->rows(), recovery, iterations);
  };
  return run_job(args, work, to_native_matrix);
}

Napi::Value create_classifier(const Fields& args) {
  const SubspaceOptions options{{args.size("kappa", 1), args.flag("exact"), args.flag("affine")},
                                args.real("lambda")};
  const auto work = [samples = args.matrix("samples"), labels = args.array<int32_t>("labels"),
                     classes = args.size("classes", 1), options] {
    return std::make_shared<const SubspaceClassifier>(samples->rows(), labels, classes, options);
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& classifier) { return to_handle(env, classifier); });
}

Napi::Value distances(const Fields& args) {
  const auto work = [classifier = args.handle<const SubspaceClassifier>("classifier"),
                     vectors = args.matrix("vectors")] {
    return classifier->measure(vectors->rows());
  };
  return run_job(args, work, to_native_matrix);
}

Napi::Value curve(const Fields& args) {
  const auto work = [samples = args.matrix("samples"), labels = args.array<int32_t>("labels"),
                     classes = args.size("classes", 1), most = args.size("maxKappa", 1),
                     folds = args.size("folds", 2), seed = args.size("seed"),
                     groups = args.array<int32_t>("groups")] {
    return accuracy_by_kappa(samples->rows(), labels, classes, most, folds, seed, groups);
  };
  return run_job(args, work, [](Napi::Env env, const std::vector<double>& accuracies) {
    return to_array(env, accuracies);
  });
}

}  // namespace

void define_subspace(Napi::Object exports) {
  define(exports, "randomRows", draw_rows);
  define(exports, "measureImage", measure);
  define(exports, "recoverImage", recover);
  define(exports, "createSubspaces", create_classifier);
  define(exports, "subspaceDistances", distances);
  define(exports, "accuracyByKappa", curve);
}

}  // namespace vw::bindings
