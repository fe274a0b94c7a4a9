#pragma once

#include <stdexcept>
#include <string>

namespace vw {

// Stored bytes that do not have the form in which they were written.
struct Damaged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Unwinds a job whose caller has given up on it.
struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("the job was cancelled") {}
};

// Checks an argument. The caller sees a RangeError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Checks something read from a file.
inline void require_intact(bool condition, const char* message) {
  if (!condition) throw Damaged(message);
}

}  // namespace vw
