#include "bindings/jobs.h"
#include "bindings/module.h"
#include "learning/svm.h"
#include "runtime/random.h"

namespace vw::bindings {
namespace {

KernelKind kernel_of(const Fields& args) {
  return args.choice<KernelKind>(
      "kernel", {"linear", "rbf", "intersection", "chi2", "exp-chi2", "precomputed"});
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
    return to_object(env, {{"C", trial.cost}, {"accuracy", trial.accuracy}});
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
      args.size("cacheBytes"), args.size("seed")};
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

}  // namespace

void define_learning(Napi::Object exports) {
  define(exports, "writeCompact", write_compact);
  define(exports, "shuffle", shuffle);
  define(exports, "trainSvm", train);
  define(exports, "createSvm", create_predictor);
  define(exports, "predictSvm", predict);
}

}  // namespace vw::bindings
