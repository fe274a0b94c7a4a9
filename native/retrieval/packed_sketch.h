#pragma once

#include "retrieval/sketch.h"
#include "runtime/buffer.h"

namespace vw {

// A sketch as it is stored. Its features are in the order of their words, so it gives the image's
// postings too. Each part is read where it lies.
class PackedSketch {
 public:
  // Of a sketch with one word a feature. Its signatures have a multiple of 16 bits.
  static Bytes pack(const Sketch& sketch);

  // No plain sketch and no plain postings start as a packed sketch does.
  static bool is_one(std::span<const uint8_t> bytes);

  // `bytes` must outlive it.
  explicit PackedSketch(std::span<const uint8_t> bytes);

  size_t signature_bits() const { return header_.signature_bits; }

  // Of each feature. They ascend, unless the bytes are forged.
  std::vector<uint32_t> words() const;

  Signature signature(size_t feature) const {
    const size_t half = signature_bits() / 16;
    const uint8_t* at = signatures_ + 2 * half * feature;
    return narrowed({read_unaligned<uint64_t>(at), read_unaligned<uint64_t>(at + half)},
                    signature_bits());
  }

  Sketch unpack() const;

 private:
  struct Header {
    uint32_t mark;
    uint32_t count;
    uint32_t width;
    uint32_t height;
    float pixel;
    uint32_t map_words;  // The length of the map of high bits, in uint64.
    uint8_t signature_bits;
    uint8_t low_bits;
    uint8_t x_bits;
    uint8_t y_bits;
  };

  Header header_;
  const uint8_t* signatures_;
  const uint8_t* map_;
  const uint8_t* lows_;
  const uint8_t* keypoints_;
};

}  // namespace vw
