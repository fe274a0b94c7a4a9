#include "retrieval/store/locks.h"

#ifndef __linux__

void vw::use_private_locks() {}

#else

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <map>
#include <mutex>
#include <tuple>

namespace vw {
namespace {

using Identity = std::tuple<dev_t, ino_t, int>;

struct OpenFiles {
  std::mutex mutex;
  std::map<int, Identity> by_descriptor;
};

// Never destroyed: a worker may close its index while the process exits.
OpenFiles& open_files = *new OpenFiles;

// SQLite takes a lock through one connection's descriptor and frees it through another's. So all
// its descriptors of a file must share one open file description, which is what owns the locks.
int open_shared(const char* path, int flags, int mode) noexcept {
  const int descriptor = open(path, flags, mode);
  struct stat status;
  if (descriptor < 0 || fstat(descriptor, &status) != 0) return descriptor;
  const Identity identity{status.st_dev, status.st_ino, flags & O_ACCMODE};
  const std::lock_guard lock(open_files.mutex);
  const auto twin = std::ranges::find_if(open_files.by_descriptor,
                                         [&](const auto& each) { return each.second == identity; });
  if (twin != open_files.by_descriptor.end()) dup3(twin->first, descriptor, O_CLOEXEC);
  open_files.by_descriptor[descriptor] = identity;
  return descriptor;
}

int close_shared(int descriptor) noexcept {
  const std::lock_guard lock(open_files.mutex);
  open_files.by_descriptor.erase(descriptor);
  return close(descriptor);
}

int control(int descriptor, int command, ...) noexcept {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (command == F_GETLK || command == F_SETLK) {
    static_cast<struct flock*>(argument)->l_pid = 0;
    const int result = fcntl(descriptor, command == F_GETLK ? F_OFD_GETLK : F_OFD_SETLK, argument);
    // Some sandboxes have only the process's locks.
    if (result == 0 || errno != EINVAL) return result;
  }
  return fcntl(descriptor, command, argument);
}

}  // namespace

void use_private_locks() {
  sqlite3_vfs* system = sqlite3_vfs_find(nullptr);
  const auto replace = [system](const char* name, auto function) {
    system->xSetSystemCall(system, name, reinterpret_cast<sqlite3_syscall_ptr>(function));
  };
  replace("open", open_shared);
  replace("close", close_shared);
  replace("fcntl", control);
}

}  // namespace vw

#endif
