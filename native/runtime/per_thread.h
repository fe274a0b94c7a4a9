#pragma once

#include <memory>

namespace vw {

void keep_until_thread_ends(std::shared_ptr<void> object);

// For scratch space: `thread_local auto& buffer = per_thread<Buffer<float>>();`. A thread_local
// must not have a destructor itself, because MinGW frees its storage before it calls that.
template <class T>
T& per_thread() {
  const auto object = std::make_shared<T>();
  keep_until_thread_ends(object);
  return *object;
}

}  // namespace vw
