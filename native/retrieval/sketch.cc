#include "retrieval/sketch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "retrieval/packed_sketch.h"

namespace vw {
namespace {

static_assert(std::endian::native == std::endian::little);

struct SketchHeader {
  uint32_t count;
  uint32_t assignments;
  uint32_t width;
  uint32_t height;
  float pixel;
};

struct PackedKeypoint {
  uint16_t x;  // In 65,535ths of the width.
  uint16_t y;
  uint8_t size;   // In 16ths of an octave above a quarter of a working pixel.
  uint8_t angle;  // In 256ths of a turn.
};

}  // namespace

void check_frame(uint32_t width, uint32_t height, float pixel) {
  require_intact(width > 0 && height > 0 && pixel > 0 && pixel < 1e6f,
                 "an image's record has an impossible size");
}

Bytes Sketch::serialise() const {
  std::vector<PackedKeypoint> packed;
  packed.reserve(keypoints.size());
  for (const Keypoint& point : keypoints) {
    packed.push_back(
        {rounded<uint16_t>((point.x + 0.5f) / static_cast<float>(width) * 65535, 65535),
         rounded<uint16_t>((point.y + 0.5f) / static_cast<float>(height) * 65535, 65535),
         rounded<uint8_t>(16 * std::log2(4 * point.size / pixel), 255),
         static_cast<uint8_t>(rounded<uint16_t>(point.angle * (256.0f / 360), 256))});
  }
  const SketchHeader header{static_cast<uint32_t>(keypoints.size()), assignments, width, height,
                            pixel};
  Bytes bytes;
  append<SketchHeader>(bytes, {&header, 1});
  append<uint32_t>(bytes, words);
  append<Signature>(bytes, signatures);
  append<PackedKeypoint>(bytes, packed);
  return bytes;
}

size_t Sketch::signature_bits_of(std::span<const uint8_t> bytes) {
  return PackedSketch::is_one(bytes) ? PackedSketch(bytes).signature_bits() : kMostSignatureBits;
}

Sketch Sketch::parse(std::span<const uint8_t> bytes) {
  if (PackedSketch::is_one(bytes)) return PackedSketch(bytes).unpack();
  static const std::array<float, 256> sizes = [] {
    std::array<float, 256> table;
    for (size_t i = 0; i < table.size(); ++i) table[i] = std::exp2(static_cast<float>(i) / 16) / 4;
    return table;
  }();
  const SketchHeader header = take<SketchHeader>(bytes, 1)[0];
  check_frame(header.width, header.height, header.pixel);
  require_intact(header.assignments > 0, "an image's record has an impossible header");
  const size_t rows = size_t{header.count} * header.assignments;
  Sketch sketch{header.width, header.height, header.pixel, header.assignments, {}, {}, {}};
  sketch.words = take<uint32_t>(bytes, rows);
  sketch.signatures = take<Signature>(bytes, rows);
  const float across = static_cast<float>(header.width) / 65535;
  const float down = static_cast<float>(header.height) / 65535;
  sketch.keypoints.reserve(header.count);
  for (const PackedKeypoint& point : take<PackedKeypoint>(bytes, header.count)) {
    sketch.keypoints.push_back({point.x * across - 0.5f, point.y * down - 0.5f,
                                sizes[point.size] * header.pixel, point.angle * (360.0f / 256), 0});
  }
  require_intact(bytes.empty(), "an image's record is too long");
  return sketch;
}

}  // namespace vw
