#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "runtime/buffer.h"
#include "runtime/parallel.h"

namespace vw {

enum class Element { kByte, kFloat };

// A view of a row-major matrix of bytes or floats.
struct Rows {
  Element element = Element::kByte;
  const uint8_t* data = nullptr;
  size_t count = 0;
  size_t dims = 0;

  static Rows of(const uint8_t* data, size_t count, size_t dims) {
    return {Element::kByte, data, count, dims};
  }
  static Rows of(const float* data, size_t count, size_t dims) {
    return {Element::kFloat, reinterpret_cast<const uint8_t*>(data), count, dims};
  }

  bool is_bytes() const { return element == Element::kByte; }
  size_t row_bytes() const { return is_bytes() ? dims : dims * sizeof(float); }
  const uint8_t* bytes(size_t row) const { return data + row * row_bytes(); }
  const float* floats(size_t row) const { return reinterpret_cast<const float*>(bytes(row)); }
  float at(size_t row, size_t dim) const { return is_bytes() ? bytes(row)[dim] : floats(row)[dim]; }
  Rows slice(size_t begin, size_t end) const { return {element, bytes(begin), end - begin, dims}; }

  void copy_row(size_t row, float* out) const {
    if (is_bytes()) {
      std::copy_n(bytes(row), dims, out);
    } else {
      std::copy_n(floats(row), dims, out);
    }
  }
};

// A row-major matrix of bytes or floats. Its contents start undefined.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Element element, size_t count, size_t dims) : rows_{element, nullptr, count, dims} {
    storage_.reset(count * rows_.row_bytes());
    rows_.data = storage_.data();
  }

  static Matrix zeros(size_t count, size_t dims) {
    Matrix matrix(Element::kFloat, count, dims);
    std::fill_n(matrix.floats(0), count * dims, 0.0f);
    return matrix;
  }

  static Matrix copy_of(Rows source) {
    Matrix copy(source.element, source.count, source.dims);
    std::copy_n(source.data, copy.byte_size(), copy.bytes(0));
    return copy;
  }

  static Matrix floats_of(Rows source) {
    Matrix copy(Element::kFloat, source.count, source.dims);
    for (size_t row = 0; row < source.count; ++row) source.copy_row(row, copy.floats(row));
    return copy;
  }

  // Floats rounded and clamped.
  static Matrix bytes_of(Rows source) {
    Matrix copy(Element::kByte, source.count, source.dims);
    std::transform(source.floats(0), source.floats(source.count), copy.bytes(0), [](float value) {
      return static_cast<uint8_t>(std::min(255.0f, std::max(0.0f, value + 0.5f)));
    });
    return copy;
  }

  static Matrix gather(Rows source, std::span<const uint32_t> picks) {
    Matrix copy(source.element, picks.size(), source.dims);
    parallel_blocks(picks.size(), block_for(source.dims), [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        if (row + 8 < end)
          prefetch(source.bytes(picks[row + 8]), std::min<size_t>(source.row_bytes(), 256));
        copy.set_row(row, source, picks[row]);
      }
    });
    return copy;
  }

  Rows rows() const { return rows_; }
  size_t count() const { return rows_.count; }
  size_t dims() const { return rows_.dims; }
  size_t byte_size() const { return rows_.count * rows_.row_bytes(); }
  uint8_t* bytes(size_t row) { return storage_.data() + row * rows_.row_bytes(); }
  float* floats(size_t row) { return reinterpret_cast<float*>(bytes(row)); }
  const uint8_t* bytes(size_t row) const { return rows_.bytes(row); }
  const float* floats(size_t row) const { return rows_.floats(row); }

  // The source has this matrix's element type and width.
  void set_row(size_t row, Rows source, size_t source_row) {
    std::memcpy(bytes(row), source.bytes(source_row), source.row_bytes());
  }

  void truncate(size_t count) { rows_.count = std::min(count, rows_.count); }

 private:
  Rows rows_;
  Buffer<uint8_t> storage_;
};

}  // namespace vw
