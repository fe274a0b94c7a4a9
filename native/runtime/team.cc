#include "runtime/team.h"

#include <system_error>
#include <thread>
#include <vector>

namespace vw {

#ifdef _OPENMP

void run_team(size_t size, const std::function<void()>& member) {
#pragma omp parallel num_threads(static_cast<int>(size))
  member();
}

const char* team_kind() {
  return "openmp";
}

#else

void run_team(size_t size, const std::function<void()>& member) {
  std::vector<std::thread> others;
  others.reserve(size);
  try {
    while (others.size() + 1 < size) others.emplace_back(member);
  } catch (const std::system_error&) {
    // The system has no more threads to give. A smaller team does the same work.
  }
  member();
  for (std::thread& other : others) other.join();
}

const char* team_kind() {
  return "threads";
}

#endif

}  // namespace vw
