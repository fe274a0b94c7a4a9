#include "retrieval/segment.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "common/error.h"
#include "common/parallel.h"

namespace vw {
namespace {

// The scan reads whole vectors.
constexpr size_t kPadding = 16;

// Turns the list lengths in starts[1...] into positions, and makes room for the lists.
void allocate_lists(Segment& segment) {
  std::partial_sum(segment.starts.begin(), segment.starts.end(), segment.starts.begin());
  const size_t entries = segment.entry_count();
  segment.images.reset(entries + kPadding);
  segment.payloads.reset((entries + kPadding) * segment.payload_bytes);
  std::fill(segment.payloads.begin() + entries * segment.payload_bytes, segment.payloads.end(), 0);
}

// Fills the lists of the words in [begin, end), a stretch at a time so that writes stay in cache.
template <size_t kPayloadBytes>
void scatter(std::span<const Entries> images, size_t begin, size_t end, size_t stretch,
             Segment& segment) {
  std::vector<uint32_t> next(segment.starts.begin() + static_cast<ptrdiff_t>(begin),
                             segment.starts.begin() + static_cast<ptrdiff_t>(end));
  std::vector<uint32_t> cursors(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    cursors[i] = static_cast<uint32_t>(std::ranges::lower_bound(images[i].words, begin) -
                                       images[i].words.begin());
  }
  uint16_t* const numbers = segment.images.data();
  uint8_t* const payloads = segment.payloads.data();
  for (size_t first = begin; first < end; first += stretch) {
    checkpoint();
    const size_t limit = std::min(end, first + stretch);
    for (size_t i = 0; i < images.size(); ++i) {
      if (i + 6 < images.size()) {
        prefetch(images[i + 6].words.data() + cursors[i + 6], 128);
        prefetch(images[i + 6].payloads + cursors[i + 6] * kPayloadBytes, 20 * kPayloadBytes);
      }
      const Entries image = images[i];
      size_t at = cursors[i];
      for (; at < image.words.size() && image.words[at] < limit; ++at) {
        const size_t place = next[image.words[at] - begin]++;
        numbers[place] = static_cast<uint16_t>(i);
        std::memcpy(payloads + place * kPayloadBytes, image.payloads + at * kPayloadBytes,
                    kPayloadBytes);
      }
      cursors[i] = static_cast<uint32_t>(at);
    }
  }
}

}  // namespace

size_t Segment::memory_bytes() const {
  return keys.size() * (sizeof(Key) + sizeof(uint32_t) + 1) + starts.size() * sizeof(uint32_t) +
         images.size() * sizeof(uint16_t) + payloads.size();
}

LiveSegment::LiveSegment(Segment built)
    : segment(std::make_shared<const Segment>(std::move(built))),
      removed(segment->keys.size()),
      live_images(segment->keys.size()),
      live_entries(segment->entry_count()) {}

Segment build_segment(std::span<const Key> keys, std::span<const Entries> images, Scoring scoring,
                      size_t word_count) {
  Segment segment{payload_bytes(scoring),
                  {keys.begin(), keys.end()},
                  {},
                  std::vector<uint32_t>(word_count + 1),
                  {},
                  {}};
  size_t total = 0;
  for (const Entries& image : images) {
    segment.sizes.push_back(static_cast<uint32_t>(image.words.size()));
    total += image.words.size();
    for (const uint32_t word : image.words) ++segment.starts[word + 1];
  }
  require(keys.size() <= Segment::kMostImages && total < size_t{1} << 31,
          "too many images for one segment");
  allocate_lists(segment);
  const size_t stretch = divide_up(word_count, 64);
  const size_t block = total < 100000 ? word_count : 16 * stretch;
  parallel_blocks(word_count, block, [&](size_t begin, size_t end) {
    (scoring == Scoring::kAsmk ? scatter<sizeof(Signature)>
                               : scatter<sizeof(uint32_t)>)(images, begin, end, stretch, segment);
  });
  return segment;
}

Segment merge_segments(std::span<const LiveSegment> parts) {
  const size_t bytes = parts[0].segment->payload_bytes;
  const size_t word_count = parts[0].segment->starts.size() - 1;
  Segment merged{bytes, {}, {}, std::vector<uint32_t>(word_count + 1), {}, {}};
  std::vector<std::vector<uint16_t>> numbers;
  for (const LiveSegment& part : parts) {
    const Segment& source = *part.segment;
    numbers.emplace_back();
    for (size_t image = 0; image < source.keys.size(); ++image) {
      numbers.back().push_back(static_cast<uint16_t>(merged.keys.size()));
      if (part.removed[image]) continue;
      merged.keys.push_back(source.keys[image]);
      merged.sizes.push_back(source.sizes[image]);
    }
    const bool whole = part.live_images == source.keys.size();
    for (size_t word = 0; word < word_count; ++word) {
      uint32_t length = source.starts[word + 1] - source.starts[word];
      for (size_t at = source.starts[word]; !whole && at < source.starts[word + 1]; ++at) {
        length -= part.removed[source.images[at]];
      }
      merged.starts[word + 1] += length;
    }
  }
  allocate_lists(merged);

  parallel_blocks(
      word_count, block_for(merged.entry_count() / word_count + 1), [&](size_t begin, size_t end) {
        size_t place = merged.starts[begin];
        for (size_t word = begin; word < end; ++word) {
          for (size_t i = 0; i < parts.size(); ++i) {
            const Segment& source = *parts[i].segment;
            // Runs of live entries are copied whole.
            for (size_t at = source.starts[word], stop = source.starts[word + 1]; at < stop; ++at) {
              const size_t first = at;
              for (; at < stop && !parts[i].removed[source.images[at]]; ++at) {
                merged.images[place + at - first] = numbers[i][source.images[at]];
              }
              std::memcpy(&merged.payloads[place * bytes], &source.payloads[first * bytes],
                          (at - first) * bytes);
              place += at - first;
            }
          }
        }
      });
  return merged;
}

}  // namespace vw
