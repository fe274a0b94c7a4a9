#include "runtime/per_thread.h"

#include <pthread.h>

#include <new>
#include <vector>

namespace vw {

void keep_until_thread_ends(std::shared_ptr<void> object) {
  using Kept = std::vector<std::shared_ptr<void>>;
  static const pthread_key_t key = [] {
    pthread_key_t made;
    if (pthread_key_create(&made, [](void* kept) { delete static_cast<Kept*>(kept); }) != 0)
      throw std::bad_alloc();
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) {
    auto kept = std::make_unique<Kept>();
    if (pthread_setspecific(key, kept.get()) != 0) throw std::bad_alloc();
    kept.release();
  }
  static_cast<Kept*>(pthread_getspecific(key))->push_back(std::move(object));
}

}  // namespace vw
