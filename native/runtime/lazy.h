#pragma once

#include <memory>
#include <mutex>

namespace vw {

// A value that is built on first use. Building may pause the job, so it happens outside the lock:
// two jobs may both build it, and the first result is kept.
template <class T>
class Lazy {
 public:
  template <class Build>
  const T& get(const Build& build) const {
    std::unique_lock lock(mutex_);
    if (value_ == nullptr) {
      lock.unlock();
      std::unique_ptr<const T> built(new T(build()));
      lock.lock();
      if (value_ == nullptr) value_ = std::move(built);
    }
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const T> value_;
};

}  // namespace vw
