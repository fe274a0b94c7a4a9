#include "bindings/module.h"

namespace {

Napi::Object initialise(Napi::Env, Napi::Object exports) {
  using namespace vw::bindings;
  pin_module();
  define_jobs(exports);
  define_runtime(exports);
  define_features(exports);
  define_colours(exports);
  define_vocabulary(exports);
  define_matching(exports);
  define_locating(exports);
  define_copies(exports);
  define_retrieval(exports);
  define_lists(exports);
  define_store(exports);
  define_encoding(exports);
  define_learning(exports);
  define_topics(exports);
  define_subspace(exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(visual_words, initialise)
