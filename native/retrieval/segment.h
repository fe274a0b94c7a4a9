#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "retrieval/postings.h"
#include "runtime/matrix.h"

namespace vw {

// The store's number for an image. It is never used twice.
using Key = uint64_t;

using simd::Posting;

inline float inverse_root(double squares) {
  return squares > 0 ? static_cast<float>(1 / std::sqrt(squares)) : 0;
}

// The inverted lists of some thousand images, laid end to end. Never changed once built.
struct Segment {
  // Images are numbered in 16 bits within their segment.
  static constexpr size_t kMostImages = 65535;

  Scoring scoring;
  std::vector<Key> keys;
  std::vector<uint32_t> sizes;   // Postings of each image.
  std::vector<uint32_t> starts;  // Of each word's list, and then the end.
  std::vector<float> scales{};   // The inverse roots of the sizes.
  std::span<const Posting> postings{};

  // The postings lie in a block that is kept alive by one of these.
  std::shared_ptr<const Matrix> memory{};
  std::shared_ptr<const void> file{};

  // A segment's file is this, and then its block. docs/file-formats.md gives the layout.
  Bytes serialise_head(uint32_t version) const;

  // `bytes` is aligned to eight. The lists stay where they are, so `file` must keep them alive.
  // Those of version 1 are copied.
  static Segment parse(std::span<const uint8_t> bytes, std::shared_ptr<const void> file,
                       uint32_t version, Scoring scoring, size_t word_count);

  size_t posting_count() const { return starts.back(); }
  size_t memory_bytes() const;

  // The length of an array that any posting's image may index: a file can be changed from outside.
  size_t number_range() const { return file == nullptr ? keys.size() : kMostImages + 1; }

  std::span<const Posting> list(size_t word) const {
    return postings.subspan(starts[word], starts[word + 1] - starts[word]);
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

// Gathers images, and then builds their lists.
class SegmentBuilder {
 public:
  // `most_postings` only saves growing.
  SegmentBuilder(Scoring scoring, size_t word_count, size_t most_postings);

  // `record` is what `Postings` reads.
  void add(Key key, std::span<const uint8_t> record);
  Segment build() const;

 private:
  void scatter(size_t begin, size_t end, size_t stretch, const Segment& segment,
               Posting* postings) const;

  Scoring scoring_;
  size_t word_count_;
  std::vector<Key> keys_;
  std::vector<uint32_t> firsts_{0};  // Each image's first posting, and then the end.
  std::vector<uint32_t> words_;
  std::vector<uint16_t> summaries_;
};

// The live images of `parts`, in order.
Segment merge_segments(std::span<const LiveSegment> parts);

}  // namespace vw
