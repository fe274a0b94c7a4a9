#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/error.h"

// The byte strings that an index keeps are little-endian, and are checked when read.
// docs/file-formats.md gives their layouts.
namespace vw {

using Bytes = std::vector<uint8_t>;

template <class T>
void append(Bytes& bytes, std::span<const T> values) {
  const size_t end = bytes.size();
  bytes.resize(end + values.size_bytes());
  std::copy_n(reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes(),
              bytes.data() + end);
}

// Reads values from the front of `bytes`, and moves past them.
template <class T>
std::vector<T> take(std::span<const uint8_t>& bytes, size_t count) {
  require_intact(count <= bytes.size() / sizeof(T), "a record is too short");
  std::vector<T> values(count);
  std::copy_n(bytes.data(), count * sizeof(T), reinterpret_cast<uint8_t*>(values.data()));
  bytes = bytes.subspan(count * sizeof(T));
  return values;
}

// The nearest whole number from 0 to `most`.
template <class T>
T rounded(float value, float most) {
  return static_cast<T>(value > 0 ? std::min(value + 0.5f, most) : 0);
}

}  // namespace vw
