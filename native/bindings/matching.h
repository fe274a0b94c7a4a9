#pragma once

#include "bindings/values.h"
#include "matching/verification.h"

namespace vw::bindings {

VerifyOptions verify_options(const Fields& args);
Napi::Value to_verdict(Napi::Env env, const Verdict& verdict);

}  // namespace vw::bindings
