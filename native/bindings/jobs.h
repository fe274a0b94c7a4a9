#pragma once

#include <functional>
#include <memory>

#include "bindings/values.h"

namespace vw::bindings {

// Builds a job's result, back on the JavaScript thread.
using Delivery = std::function<Napi::Value(Napi::Env)>;

// Returns { promise, job }, where `job` is a handle for cancelling it and reading its progress.
Napi::Value start_job(Napi::Env env, std::function<Delivery()> work);

// Runs `work()` under the thread budget, and resolves with `convert(env, result)`.
// Neither may hold a JavaScript value.
template <class Work, class Convert>
Napi::Value run_job(const Fields& args, Work work, Convert convert) {
  return start_job(args.env(), [work = std::move(work), convert]() mutable -> Delivery {
    auto result = std::make_shared<decltype(work())>(work());
    return [result, convert](Napi::Env env) -> Napi::Value { return convert(env, *result); };
  });
}

inline Napi::Value to_nothing(Napi::Env env, bool) {
  return env.Undefined();
}

inline Napi::Value to_floats(Napi::Env env, const std::vector<float>& values) {
  return to_array(env, values);
}

// The usual conversion of a matrix: it stays native, and JavaScript gets a handle and its shape.
Napi::Value to_native_matrix(Napi::Env env, Matrix& matrix);
Napi::Value to_shared_matrix(Napi::Env env, const std::shared_ptr<const Matrix>& matrix);

}  // namespace vw::bindings
