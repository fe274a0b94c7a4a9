#include "retrieval/packed_sketch.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace vw {
namespace {

constexpr uint32_t kMark = 0xffffffff;
constexpr size_t kSizeBits = 7;
constexpr size_t kAngleBits = 7;
constexpr float kSizesPerOctave = 12;  // Above one working pixel.
constexpr float kStepsPerPixel = 1.5;  // At least.
constexpr size_t kMostPlaceBits = 16;
// Every field is read as part of eight bytes.
constexpr size_t kPadding = sizeof(uint64_t);

constexpr uint64_t ones(size_t bits) {
  return (uint64_t{1} << bits) - 1;
}

// An array of fields of up to 56 bits, the lowest bit first.
uint64_t field(const uint8_t* array, size_t bits, size_t index) {
  return read_unaligned<uint64_t>(array + index * bits / 8) >> index * bits % 8 & ones(bits);
}

template <class Value>
void append_fields(Bytes& bytes, size_t bits, size_t count, const Value& value) {
  const size_t start = bytes.size();
  bytes.resize(start + divide_up(count * bits, 8) + kPadding);
  for (size_t i = 0; i < count; ++i) {
    uint8_t* at = &bytes[start + i * bits / 8];
    const uint64_t joined = read_unaligned<uint64_t>(at) | (value(i) & ones(bits)) << i * bits % 8;
    std::memcpy(at, &joined, sizeof(joined));
  }
  bytes.resize(bytes.size() - kPadding);
}

uint8_t place_bits(uint32_t side, float pixel) {
  const auto steps =
      rounded<uint32_t>(kStepsPerPixel * static_cast<float>(side) / pixel, ones(kMostPlaceBits));
  return static_cast<uint8_t>(std::bit_width(steps | 1));
}

float place_step(uint32_t side, size_t bits) {
  return static_cast<float>(side) / static_cast<float>(ones(bits));
}

}  // namespace

// The words are in the code of Elias and Fano: feature i sets bit i + (word >> low_bits) of a map,
// and the low bits follow in an array.
Bytes PackedSketch::pack(const Sketch& sketch) {
  const size_t count = sketch.words.size(), signature_bits = sketch.signature_bits;
  std::vector<uint64_t> order(count);
  for (size_t i = 0; i < count; ++i) order[i] = uint64_t{sketch.words[i]} << 32 | i;
  std::ranges::sort(order);
  const auto word = [&](size_t i) { return order[i] >> 32; };
  const auto feature = [&](size_t i) { return static_cast<uint32_t>(order[i]); };

  const size_t low_bits = count == 0 ? 0 : std::bit_width(word(count - 1) / count / 2);
  std::vector<uint64_t> map(count == 0 ? 0 : divide_up(count + (word(count - 1) >> low_bits), 64));
  for (size_t i = 0; i < count; ++i) {
    const size_t bit = i + (word(i) >> low_bits);
    map[bit / 64] |= uint64_t{1} << bit % 64;
  }
  const Header header{kMark,
                      static_cast<uint32_t>(count),
                      sketch.width,
                      sketch.height,
                      sketch.pixel,
                      static_cast<uint32_t>(map.size()),
                      static_cast<uint8_t>(signature_bits),
                      static_cast<uint8_t>(low_bits),
                      place_bits(sketch.width, sketch.pixel),
                      place_bits(sketch.height, sketch.pixel)};
  Bytes bytes;
  append<Header>(bytes, {&header, 1});
  for (size_t i = 0; i < count; ++i) {
    const Signature& signature = sketch.signatures[feature(i)];
    for (const uint64_t half : {signature.low, signature.high})
      append<uint8_t>(bytes, {reinterpret_cast<const uint8_t*>(&half), signature_bits / 16});
  }
  append<uint64_t>(bytes, map);
  append_fields(bytes, low_bits, count, word);

  const size_t x_bits = header.x_bits, y_bits = header.y_bits;
  const float across = place_step(sketch.width, x_bits), down = place_step(sketch.height, y_bits);
  append_fields(bytes, x_bits + y_bits + kSizeBits + kAngleBits, count, [&](size_t i) {
    const Keypoint& point = sketch.keypoints[feature(i)];
    const auto x = rounded<uint64_t>((point.x + 0.5f) / across, static_cast<float>(ones(x_bits)));
    const auto y = rounded<uint64_t>((point.y + 0.5f) / down, static_cast<float>(ones(y_bits)));
    const auto size =
        rounded<uint64_t>(kSizesPerOctave * std::log2(point.size / sketch.pixel), ones(kSizeBits));
    const auto angle = rounded<uint64_t>(point.angle / 360 * (1 << kAngleBits), 1 << kAngleBits);
    return ((angle << kSizeBits | size) << y_bits | y) << x_bits | x;
  });
  bytes.resize(bytes.size() + kPadding);
  return bytes;
}

bool PackedSketch::is_one(std::span<const uint8_t> bytes) {
  return bytes.size() >= sizeof(kMark) && read_unaligned<uint32_t>(bytes.data()) == kMark;
}

PackedSketch::PackedSketch(std::span<const uint8_t> bytes) : header_(take<Header>(bytes, 1)[0]) {
  check_frame(header_.width, header_.height, header_.pixel);
  require_intact(signature_bits() > 0 && signature_bits() % 16 == 0 &&
                     signature_bits() <= kMostSignatureBits && header_.low_bits <= 32 &&
                     std::min(header_.x_bits, header_.y_bits) > 0 &&
                     std::max(header_.x_bits, header_.y_bits) <= kMostPlaceBits,
                 "an image's record has fields of impossible widths");
  const size_t count = header_.count;
  const size_t map = count * signature_bits() / 8;
  const size_t lows = map + sizeof(uint64_t) * header_.map_words;
  const size_t keypoints = lows + divide_up(count * header_.low_bits, 8);
  const size_t keypoint_bits = header_.x_bits + header_.y_bits + kSizeBits + kAngleBits;
  require_intact(bytes.size() == keypoints + divide_up(count * keypoint_bits, 8) + kPadding,
                 "an image's record has the wrong length");
  signatures_ = bytes.data();
  map_ = signatures_ + map;
  lows_ = signatures_ + lows;
  keypoints_ = signatures_ + keypoints;
}

std::vector<uint32_t> PackedSketch::words() const {
  const size_t count = header_.count, low_bits = header_.low_bits;
  std::vector<uint32_t> words(count);
  size_t i = 0;
  for (size_t piece = 0; piece < header_.map_words; ++piece) {
    auto bits = read_unaligned<uint64_t>(map_ + sizeof(uint64_t) * piece);
    for (; bits != 0 && i < count; bits &= bits - 1, ++i) {
      const size_t high = 64 * piece + std::countr_zero(bits) - i;
      words[i] = static_cast<uint32_t>(high << low_bits | field(lows_, low_bits, i));
    }
  }
  require_intact(i == count, "an image's record lacks some words");
  return words;
}

Sketch PackedSketch::unpack() const {
  static const auto sizes = [] {
    std::array<float, 1 << kSizeBits> table;
    for (size_t i = 0; i < table.size(); ++i)
      table[i] = std::exp2(static_cast<float>(i) / kSizesPerOctave);
    return table;
  }();
  const size_t count = header_.count, x_bits = header_.x_bits, y_bits = header_.y_bits;
  Sketch sketch{header_.width,
                header_.height,
                header_.pixel,
                1,
                std::vector<Keypoint>(count),
                words(),
                std::vector<Signature>(count),
                signature_bits()};
  const float across = place_step(sketch.width, x_bits), down = place_step(sketch.height, y_bits);
  for (size_t i = 0; i < count; ++i) {
    uint64_t fields = field(keypoints_, x_bits + y_bits + kSizeBits + kAngleBits, i);
    const auto next = [&](size_t bits) {
      return static_cast<int32_t>(std::exchange(fields, fields >> bits) & ones(bits));
    };
    sketch.keypoints[i] = {static_cast<float>(next(x_bits)) * across - 0.5f,
                           static_cast<float>(next(y_bits)) * down - 0.5f,
                           sizes[next(kSizeBits)] * sketch.pixel,
                           static_cast<float>(next(kAngleBits)) * (360.0f / (1 << kAngleBits)), 0};
    sketch.signatures[i] = signature(i);
  }
  return sketch;
}

}  // namespace vw
