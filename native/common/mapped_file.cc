#include "common/mapped_file.h"

#include <stdexcept>

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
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

#else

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
}

MappedFile::~MappedFile() {
  munmap(start_, size_);
}

#endif

}  // namespace vw
