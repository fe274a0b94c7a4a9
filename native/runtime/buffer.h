#pragma once

#include <cstddef>
#include <cstring>
#include <limits>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace vw {

// The widest vector of any SIMD target, in bytes.
inline constexpr size_t kVectorBytes = 64;

inline constexpr size_t kHugePage = size_t{2} << 20;

constexpr size_t divide_up(size_t value, size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr size_t round_up(size_t value, size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

void* allocate_block(size_t bytes);
void free_block(void* block, size_t bytes);

// Uninitialised, vector-aligned storage. Large buffers come straight from the system and return
// to it, so that memory use follows the work in hand and not the allocator's history.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) { reset(size); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) free_block(data_, capacity_ * sizeof(T));
  }

  // Sets the size. The contents are lost if the buffer has to grow.
  void reset(size_t size) {
    if (size > capacity_) {
      if (size > std::numeric_limits<size_t>::max() / 2 / sizeof(T)) throw std::bad_alloc();
      *this = Buffer();
      data_ = static_cast<T*>(allocate_block(size * sizeof(T)));
      capacity_ = size;
    }
    size_ = size;
  }

  size_t size() const { return size_; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }

 private:
  void swap(Buffer& other) {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

template <class T>
T read_unaligned(const void* source) {
  T value;
  std::memcpy(&value, source, sizeof(T));
  return value;
}

// Asks for memory that will be read soon.
inline void prefetch(const void* start, size_t bytes) {
  for (size_t offset = 0; offset < bytes; offset += 64) {
    __builtin_prefetch(static_cast<const char*>(start) + offset);
  }
}

}  // namespace vw
