#pragma once

#include <napi.h>

namespace vw::bindings {

// Keeps the addon loaded, since its threads outlive any worker that loaded it.
void pin_module();

void define_jobs(Napi::Object exports);
void define_runtime(Napi::Object exports);
void define_features(Napi::Object exports);
void define_colours(Napi::Object exports);
void define_vocabulary(Napi::Object exports);
void define_copies(Napi::Object exports);
void define_matching(Napi::Object exports);
void define_locating(Napi::Object exports);
void define_retrieval(Napi::Object exports);
void define_lists(Napi::Object exports);
void define_store(Napi::Object exports);
void define_encoding(Napi::Object exports);
void define_learning(Napi::Object exports);
void define_topics(Napi::Object exports);
void define_subspace(Napi::Object exports);

}  // namespace vw::bindings
