#include "bindings/jobs.h"
#include "bindings/module.h"
#include "learning/resemblance.h"
#include "learning/svm.h"
#include "runtime/random.h"

namespace vw::bindings {
namespace {

KernelKind kernel_of(const Fields& args) {
  return args.choice<KernelKind>(
      "kernel", {"linear", "rbf", "intersection", "chi2", "exp-chi2", "precomputed"});
}

std::vector<int32_t> groups_of(const Fields& args) {
  return args.has("groups") ? args.array<int32_t>("groups") : std::vector<int32_t>();
}

// Writes a vector into a row of a byte matrix, and returns its step.
Napi::Value write_compact(const Fields& args) {
  const auto matrix = args.matrix("matrix");
  const auto values = args.array<float>("values");
  const size_t row = args.size("row");
  require(matrix->rows().is_bytes() && row < matrix->count() && values.size() == matrix->dims(),
          "the vector does not fit the matrix");
  return Napi::Value::From(args.env(), compact(values, matrix->bytes(row)));
}

Napi::Value shuffle(const Fields& args) {
  const size_t count = args.size("count");
  require(count < size_t{1} << 31, "there are too many items");
  return to_array(args.env(), Random(args.size("seed"), args.size("stream")).choose(count, count));
}

Napi::Value to_training(Napi::Env env, const SvmTraining& training) {
  const SvmModel& model = training.model;
  const auto trials = to_list(env, training.trials, [](Napi::Env env, const Trial& trial) {
    return to_object(env, {{"C", trial.cost}, {"accuracy", trial.accuracy}, {"loss", trial.loss}});
  });
  return to_object(env, {{"C", training.cost},
                         {"trials", trials},
                         {"gamma", model.gamma},
                         {"vectors", to_shared_matrix(env, model.vectors.matrix)},
                         {"steps", to_array(env, model.vectors.steps)},
                         {"coefficients", to_shared_matrix(env, model.coefficients)},
                         {"biases", to_array(env, model.biases)},
                         {"origin", to_array(env, model.origin)},
                         {"slopes", to_array(env, model.calibration.slopes)},
                         {"offsets", to_array(env, model.calibration.offsets)}});
}

Napi::Value train(const Fields& args) {
  const SvmOptions options{
      kernel_of(args),         args.real("gamma"),     args.array<float>("costs"),
      args.size("folds", 2),   args.flag("calibrate"), args.number("tolerance"),
      args.size("cacheBytes"), args.size("seed"),      groups_of(args)};
  auto work = [samples = args.matrix("samples"), steps = args.array<float>("steps"),
               classes = args.size("classes", 1), exclusive = args.flag("exclusive"),
               member = args.array<uint8_t>("member"), weights = args.array<float>("weights"),
               options]() mutable {
    return train_svm({samples, steps}, {classes, exclusive, std::move(member), weights}, options);
  };
  return run_job(args, std::move(work), to_training);
}

Napi::Value create_predictor(const Fields& args) {
  const SvmModel parts{kernel_of(args),
                       args.real("gamma"),
                       args.size("classes", 1),
                       args.flag("exclusive"),
                       {},
                       args.matrix("coefficients"),
                       args.array<float>("biases"),
                       args.array<float>("origin"),
                       {args.array<float>("slopes"), args.array<float>("offsets")}};
  const auto work = [parts, vectors = args.matrix("vectors"), steps = args.array<float>("steps")] {
    SvmModel model = parts;
    model.vectors = {vectors, steps};
    return std::make_shared<const SvmPredictor>(std::move(model));
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& predictor) { return to_handle(env, predictor); });
}

Napi::Value predict(const Fields& args) {
  const auto work = [predictor = args.handle<const SvmPredictor>("predictor"),
                     samples = args.matrix("samples")] {
    return predictor->predict({samples, {}});
  };
  return run_job(args, work, [](Napi::Env env, const std::pair<Matrix, Matrix>& result) {
    return to_object(env, {{"scores", to_array(env, result.first.rows())},
                           {"decisions", to_array(env, result.second.rows())}});
  });
}

Napi::Value near_copies(const Fields& args) {
  const auto work = [samples = args.matrix("samples"), steps = args.array<float>("steps"),
                     labels = args.array<int32_t>("labels"), classes = args.size("classes", 1)] {
    return group_near_copies({samples, steps}, labels, classes);
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& groups) { return to_array(env, groups); });
}

// Without queries, of the samples among themselves.
Napi::Value cosines(const Fields& args) {
  const auto work = [matrix = args.matrix("samples"), steps = args.array<float>("steps"),
                     queries = args.has("queries") ? args.matrix("queries") : nullptr,
                     groups = groups_of(args)] {
    const Samples samples(matrix, steps);
    return highest_cosines(samples, queries ? Samples(queries, {}) : samples, groups);
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& values) { return to_array(env, values); });
}

}  // namespace

void define_learning(Napi::Object exports) {
  define(exports, "writeCompact", write_compact);
  define(exports, "shuffle", shuffle);
  define(exports, "groupNearCopies", near_copies);
  define(exports, "highestCosines", cosines);
  define(exports, "trainSvm", train);
  define(exports, "createSvm", create_predictor);
  define(exports, "predictSvm", predict);
}

}  // namespace vw::bindings
