#include "bindings/exclusive.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "topics/inference.h"
#include "topics/training.h"

namespace vw::bindings {
namespace {

using Corpus = std::vector<Document>;

GibbsSettings settings_of(const Fields& args) {
  const GibbsSettings settings{args.choice<simd::Prior>("model", {"lda", "mrf", "mtrf"}),
                               args.size("topics", 1),
                               args.size("words", 1),
                               args.real("alpha"),
                               args.real("beta"),
                               args.real("sigma")};
  require(settings.topics <= 4096 && settings.words <= (size_t{1} << 28) / settings.stride(),
          "words × topics must be at most 2^28");
  return settings;
}

Document document_of(const Fields& args) {
  return {args.array<int32_t>("words"), args.size("columns")};
}

Napi::Value create_corpus(const Fields& args) {
  return to_handle(args.env(), std::make_shared<Exclusive<Corpus>>());
}

Napi::Value add_to_corpus(const Fields& args) {
  args.handle<Exclusive<Corpus>>("corpus")->use(
      [&](Corpus& corpus) { corpus.push_back(document_of(args)); });
  return args.env().Undefined();
}

Napi::Value create_trainer(const Fields& args) {
  const auto work = [settings = settings_of(args), seed = args.size("seed")](Corpus& corpus) {
    return std::make_shared<Exclusive<TopicTrainer>>(settings, std::move(corpus), seed);
  };
  return run_on<Corpus>(args, "corpus", work,
                        [](Napi::Env env, const auto& trainer) { return to_handle(env, trainer); });
}

Napi::Value sweep(const Fields& args) {
  const auto work = [count = args.size("sweeps")](TopicTrainer& trainer) {
    for (size_t i = 0; i < count; ++i) trainer.sweep();
    return trainer.log_likelihood();
  };
  return run_on<TopicTrainer>(args, "trainer", work, [](Napi::Env env, double value) {
    return Napi::Value::From(env, value);
  });
}

Napi::Value trained_phi(const Fields& args) {
  return run_on<TopicTrainer>(
      args, "trainer", [](TopicTrainer& trainer) { return trainer.phi(); }, to_native_matrix);
}

Napi::Value trained_document(const Fields& args) {
  return args.handle<Exclusive<TopicTrainer>>("trainer")->use([&](TopicTrainer& trainer) {
    const std::vector<Topic>& topics = trainer.documents().at(args.size("index")).topics;
    return to_object(
        args.env(),
        {{"topics", to_array(args.env(), topics)},
         {"theta", to_array(args.env(), topic_proportions(topics, 1, trainer.settings()))}});
  });
}

Napi::Value create_inferrer(const Fields& args) {
  const auto work = [settings = settings_of(args), phi = args.matrix("phi"),
                     seed = args.size("seed")] {
    return std::make_shared<const TopicInferrer>(settings, phi->rows(), seed);
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& inferrer) { return to_handle(env, inferrer); });
}

template <class Result, class Convert>
Napi::Value run_inferrer(const Fields& args,
                         Result (TopicInferrer::*method)(Document, size_t, size_t) const,
                         Convert convert) {
  auto work = [inferrer = args.handle<const TopicInferrer>("inferrer"),
               document = document_of(args), burn_in = args.size("burnIn"),
               samples = args.size("samples", 1), method]() mutable {
    return (*inferrer.*method)(std::move(document), burn_in, samples);
  };
  return run_job(args, std::move(work), convert);
}

Napi::Value infer(const Fields& args) {
  return run_inferrer(args, &TopicInferrer::infer, [](Napi::Env env, const Inference& found) {
    return to_object(env, {{"samples", to_array(env, found.samples)},
                           {"topics", to_array(env, found.topics)},
                           {"theta", to_array(env, found.theta)}});
  });
}

Napi::Value complete(const Fields& args) {
  return run_inferrer(args, &TopicInferrer::complete,
                      [](Napi::Env env, double value) { return Napi::Value::From(env, value); });
}

Napi::Value windows(const Fields& args) {
  auto work =
      [labels = args.array<int32_t>("labels"), columns = args.size("columns"),
       rows = args.size("rows"),
       options = WindowOptions{args.size("bins", 1), args.size("side", 1), args.flag("context")}] {
        return window_histograms(labels, columns, rows, options);
      };
  return run_job(args, std::move(work), to_native_matrix);
}

}  // namespace

void define_topics(Napi::Object exports) {
  define(exports, "createCorpus", create_corpus);
  define(exports, "addToCorpus", add_to_corpus);
  define(exports, "createTopicTrainer", create_trainer);
  define(exports, "sweepTopics", sweep);
  define(exports, "trainedPhi", trained_phi);
  define(exports, "trainedDocument", trained_document);
  define(exports, "createInferrer", create_inferrer);
  define(exports, "inferTopics", infer);
  define(exports, "completeDocument", complete);
  define(exports, "windowHistograms", windows);
}

}  // namespace vw::bindings
