#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace vw {

// A whole file as read-only memory. Its pages are the system's cache, so nothing is copied and all
// processes share them. The file may be deleted meanwhile, but must not be written to.
class MappedFile {
 public:
  // `path` is UTF-8. Throws std::runtime_error if the file cannot be mapped.
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const uint8_t> bytes() const { return {static_cast<const uint8_t*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  size_t size_ = 0;
};

}  // namespace vw
