#pragma once

#include <atomic>
#include <utility>

#include "bindings/jobs.h"

namespace vw::bindings {

// A mutable object that one job at a time may use. A second is refused, not made to wait: the
// first may be paused, waiting for the very slot that the second holds.
template <class T>
class Exclusive {
 public:
  template <class... Args>
  explicit Exclusive(Args&&... args) : object_(std::forward<Args>(args)...) {}

  template <class Work>
  auto use(const Work& work) {
    require(!busy_.exchange(true), "the object is in use by another call");
    struct Leave {
      std::atomic<bool>& busy;
      ~Leave() { busy = false; }
    } leave{busy_};
    return work(object_);
  }

 private:
  T object_;
  std::atomic<bool> busy_{false};
};

// Like run_job, for `work(object)` on the exclusive object in the field `name`.
template <class T, class Work, class Convert>
Napi::Value run_on(const Fields& args, const char* name, Work work, Convert convert) {
  return run_job(
      args, [object = args.handle<Exclusive<T>>(name), work] { return object->use(work); },
      convert);
}

}  // namespace vw::bindings
