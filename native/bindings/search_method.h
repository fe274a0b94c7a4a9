#pragma once

#include "bindings/values.h"
#include "vocabulary/quantizer.h"

namespace vw::bindings {

inline SearchMethod search_method(const Fields& args) {
  return args.choice<SearchMethod>("method", {"auto", "exact", "kd-forest"});
}

}  // namespace vw::bindings
