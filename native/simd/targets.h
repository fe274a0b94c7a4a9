#pragma once

#include <string>
#include <vector>

namespace vw::simd {

// The instruction sets that both this binary and this CPU have, best first.
std::vector<std::string> available_targets();

// The one in use: the best, unless the environment variable VISUAL_WORDS_SIMD names another.
std::string current_target();

}  // namespace vw::simd
