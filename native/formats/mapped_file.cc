#include "formats/mapped_file.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <stdexcept>

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace vw {

#ifdef _WIN32

MappedFile::MappedFile(const std::string& path) {
  std::wstring wide(path.size() + 1, L'\0');
  MultiByteToWideChar(CP_UTF8, 0, path.c_str(), -1, wide.data(), static_cast<int>(wide.size()));
  const HANDLE file = CreateFileW(wide.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                  nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) throw std::runtime_error("the file cannot be opened");
  LARGE_INTEGER size{};
  const HANDLE mapping = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (mapping != nullptr) {
    if (GetFileSizeEx(file, &size)) start_ = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
    CloseHandle(mapping);
  }
  CloseHandle(file);
  if (start_ == nullptr) throw std::runtime_error("the file cannot be mapped");
  size_ = static_cast<size_t>(size.QuadPart);
}

MappedFile::~MappedFile() {
  UnmapViewOfFile(start_);
}

size_t MappedFile::losses() {
  return 0;
}

#else

namespace {

// A signal handler may neither lock nor allocate, so the mappings stand in a fixed table.
struct Mapping {
  std::atomic<void*> start;
  std::atomic<size_t> size;
};

std::array<Mapping, 16384> mappings;
std::atomic<size_t> loss_count;
struct sigaction earlier_handler;

bool zero_mapping_at(const void* address) {
  for (const Mapping& mapping : mappings) {
    void* const start = mapping.start;
    const size_t size = mapping.size;
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
    if (start == nullptr || offset >= size || start != mapping.start) continue;
    ++loss_count;
    return mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_ANON | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

// The system reports a mapped page that it can no longer read by SIGBUS.
void on_bus_error(int number, siginfo_t* info, void* context) {
  const int error = errno;
  const bool mended = zero_mapping_at(info->si_addr);
  errno = error;
  if (mended) return;
  if ((earlier_handler.sa_flags & SA_SIGINFO) != 0) {
    earlier_handler.sa_sigaction(number, info, context);
  } else if (earlier_handler.sa_handler == SIG_DFL) {
    sigaction(number, &earlier_handler, nullptr);
    raise(number);
  } else if (earlier_handler.sa_handler != SIG_IGN) {
    earlier_handler.sa_handler(number);
  }
}

bool guard(void* start, size_t size) {
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGBUS, &action, &earlier_handler);
  });
  return std::ranges::any_of(mappings, [&](Mapping& mapping) {
    void* vacant = nullptr;
    if (!mapping.start.compare_exchange_strong(vacant, start)) return false;
    mapping.size = size;
    return true;
  });
}

void unguard(void* start) {
  Mapping& own =
      *std::ranges::find_if(mappings, [&](const Mapping& each) { return each.start == start; });
  own.size = 0;
  own.start = nullptr;
}

}  // namespace

size_t MappedFile::losses() {
  return loss_count;
}

MappedFile::MappedFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw std::runtime_error("the file cannot be opened");
  struct stat status{};
  if (fstat(file, &status) == 0) size_ = static_cast<size_t>(status.st_size);
  int flags = MAP_SHARED;
#ifdef MAP_POPULATE
  flags |= MAP_POPULATE;  // Or the first searches would fault the pages in one by one.
#endif
  start_ = mmap(nullptr, size_, PROT_READ, flags, file, 0);
  close(file);
  if (start_ == MAP_FAILED) throw std::runtime_error("the file cannot be mapped");
  if (guard(start_, size_)) return;
  munmap(start_, size_);
  throw std::runtime_error("too many files are mapped");
}

MappedFile::~MappedFile() {
  unguard(start_);
  munmap(start_, size_);
}

#endif

}  // namespace vw
