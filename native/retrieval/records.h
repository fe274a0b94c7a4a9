#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "features/features.h"
#include "runtime/error.h"
#include "simd/signatures.h"

// The two byte strings that an index keeps for each image. Both are little-endian, and are checked
// when read. docs/file-formats.md gives their layouts.
namespace vw {

using Bytes = std::vector<uint8_t>;
using simd::Signature;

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

enum class Scoring { kAsmk, kTfIdf };

// What goes with a word: a signature, or the number of features as a uint32.
constexpr size_t payload_bytes(Scoring scoring) {
  return scoring == Scoring::kAsmk ? sizeof(Signature) : sizeof(uint32_t);
}

// An image's distinct words in ascending order, and then their payloads.
struct Postings {
  std::span<const uint32_t> words;
  const uint8_t* payloads;

  // `bytes` is aligned to four, and must outlive the result.
  static Postings parse(std::span<const uint8_t> bytes, Scoring scoring, size_t word_count);
};

// What verification needs of each feature: its place, and a signature for each of its words.
struct Sketch {
  uint32_t width = 0;
  uint32_t height = 0;
  float pixel = 1;           // The side of a working pixel, in the image's own.
  uint32_t assignments = 1;  // Words for each feature; more than one only in a query.
  std::vector<Keypoint> keypoints;
  std::vector<uint32_t> words;
  std::vector<Signature> signatures;

  Bytes serialise() const;
  static Sketch parse(std::span<const uint8_t> bytes);
};

}  // namespace vw
