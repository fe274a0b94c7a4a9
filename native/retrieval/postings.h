#pragma once

#include <optional>

#include "retrieval/packed_sketch.h"

namespace vw {

enum class Scoring { kAsmk, kTfIdf };

// What goes with a word in plain postings: a signature, or the number of features.
constexpr size_t payload_bytes(Scoring scoring) {
  return scoring == Scoring::kAsmk ? sizeof(Signature) : sizeof(uint32_t);
}

// What an inverted list keeps of a payload.
constexpr uint16_t summary_of(Signature signature) {
  return static_cast<uint16_t>((signature.low & 255) | signature.high << 8);
}

constexpr uint16_t summary_of(uint32_t count) {
  return static_cast<uint16_t>(std::min(count, 65535u));
}

// An image's distinct words, each with a signature or a count of features.
class Postings {
 public:
  // `bytes` are plain postings or a packed sketch, and must outlive it.
  Postings(std::span<const uint8_t> bytes, Scoring scoring, size_t word_count);

  // Ascending.
  std::span<const uint32_t> words() const { return words_; }
  size_t signature_bits() const { return packed_ ? packed_->signature_bits() : kMostSignatureBits; }

  // In a packed sketch, each bit is that of most of the word's features.
  Signature signature(size_t i) const {
    if (!packed_) return read_unaligned<Signature>(payloads_ + i * sizeof(Signature));
    return count(i) == 1 ? packed_->signature(firsts_[i]) : majority(firsts_[i], count(i));
  }

  uint32_t count(size_t i) const {
    return packed_ ? firsts_[i + 1] - firsts_[i]
                   : read_unaligned<uint32_t>(payloads_ + i * sizeof(uint32_t));
  }

  uint16_t summary(size_t i) const {
    return scoring_ == Scoring::kAsmk ? summary_of(signature(i)) : summary_of(count(i));
  }

  Bytes serialise() const;

 private:
  Signature majority(size_t first, size_t count) const;

  Scoring scoring_;
  std::vector<uint32_t> words_;
  const uint8_t* payloads_ = nullptr;
  std::optional<PackedSketch> packed_;
  std::vector<uint32_t> firsts_;  // Each word's first feature there, and then the end.
};

// Collects plain postings, which must come in the order of their words.
class PostingWriter {
 public:
  template <class Payload>
  void add(uint32_t word, const Payload& payload) {
    append<uint32_t>(words_, {&word, 1});
    append<Payload>(payloads_, {&payload, 1});
  }

  Bytes finish() {
    words_.insert(words_.end(), payloads_.begin(), payloads_.end());
    return std::move(words_);
  }

 private:
  Bytes words_;
  Bytes payloads_;
};

}  // namespace vw
