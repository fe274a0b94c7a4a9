#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace vw {

// A whole file as read-only memory. Its pages are the system's cache, so nothing is copied and all
// processes share them. The file may be deleted meanwhile. If it is written to, the bytes change
// under their reader, who must therefore trust no index in them. If it is cut short or its drive
// is taken away, they turn to zeros, except on Windows, which forbids the first and not the second.
class MappedFile {
 public:
  // `path` is UTF-8. Throws std::runtime_error if the file cannot be mapped.
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const uint8_t> bytes() const { return {static_cast<const uint8_t*>(start_), size_}; }

  // How often bytes of any mapped file in this process have turned to zeros.
  static size_t losses();

 private:
  void* start_ = nullptr;
  size_t size_ = 0;
};

}  // namespace vw
