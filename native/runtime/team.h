#pragma once

#include <cstddef>
#include <functional>

namespace vw {

// Runs `member` on up to `size` threads at once, this one among them, and waits for all.
// This is the only place that knows about OpenMP. `member` must not throw.
void run_team(size_t size, const std::function<void()>& member);

// "openmp" or "threads".
const char* team_kind();

}  // namespace vw
