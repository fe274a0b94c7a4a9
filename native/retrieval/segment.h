#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "retrieval/records.h"
#include "runtime/matrix.h"

namespace vw {

// The store's number for an image. It is never used twice.
using Key = uint64_t;

// The inverted lists of a few thousand images, laid end to end. Never changed once built.
struct Segment {
  // Images are numbered in 16 bits within their segment.
  static constexpr size_t kMostImages = 65535;

  size_t payload_bytes;
  std::vector<Key> keys;
  std::vector<uint32_t> sizes;   // Postings of each image.
  std::vector<uint32_t> starts;  // Of each word's list, and then the end.
  std::span<const uint8_t> payloads{};
  std::span<const uint16_t> images{};

  // Those two lie in one block, which is kept alive by one of these.
  std::shared_ptr<const Matrix> memory{};
  std::shared_ptr<const void> file{};

  // A segment's file is this, and then its block. docs/file-formats.md gives the layout.
  Bytes serialise_head(uint32_t version) const;

  // `bytes` is aligned to eight. The lists stay where they are, so `file` must keep them alive.
  static Segment parse(std::span<const uint8_t> bytes, std::shared_ptr<const void> file,
                       uint32_t version, Scoring scoring, size_t word_count);

  size_t posting_count() const { return starts.back(); }
  size_t memory_bytes() const;

  // The length of an array that any of `images` may index: a file can be changed from outside.
  size_t number_range() const { return file == nullptr ? keys.size() : kMostImages + 1; }

  template <class Payload>
  const Payload* payloads_from(size_t posting) const {
    return reinterpret_cast<const Payload*>(payloads.data()) + posting;
  }
};

// A segment, less the images that have been removed since it was built.
struct LiveSegment {
  std::shared_ptr<const Segment> segment;
  std::vector<uint8_t> removed;  // A flag for each number in the segment's range.
  size_t live_images;
  size_t live_postings;

  explicit LiveSegment(Segment built);

  template <class Test>
  void remove_if(const Test& is_gone) {
    for (size_t image = 0; image < segment->keys.size(); ++image) {
      if (removed[image] || !is_gone(segment->keys[image])) continue;
      removed[image] = 1;
      --live_images;
      live_postings -= segment->sizes[image];
    }
  }
};

Segment build_segment(std::span<const Key> keys, std::span<const Postings> images, Scoring scoring,
                      size_t word_count);

// The live images of `parts`, in order.
Segment merge_segments(std::span<const LiveSegment> parts);

}  // namespace vw
