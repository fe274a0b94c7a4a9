#pragma once

#include "bindings/values.h"
#include "retrieval/postings.h"

namespace vw::bindings {

inline Scoring scoring_of(const Fields& args) {
  return args.choice<Scoring>("scoring", {"asmk", "tfidf"});
}

}  // namespace vw::bindings
