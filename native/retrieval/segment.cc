#include "retrieval/segment.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

// The scan reads whole pieces.
constexpr size_t kPadding = 16;
static_assert(kPadding >= simd::kPiecePostings);

struct FileHeader {
  uint32_t version;
  uint32_t payload_bytes;
  uint32_t words;
  uint32_t images;
};

size_t block_bytes(const Segment& segment) {
  return (segment.posting_count() + kPadding) * (segment.payload_bytes + sizeof(uint16_t));
}

void place_lists(Segment& segment, const uint8_t* block) {
  const size_t places = segment.posting_count() + kPadding;
  segment.payloads = {block, places * segment.payload_bytes};
  segment.images = {reinterpret_cast<const uint16_t*>(block + segment.payloads.size()), places};
}

// The lists of a segment that is being built.
struct Lists {
  uint8_t* payloads;
  uint16_t* images;
};

// Turns the list lengths in starts[1...] into positions, and makes room for the lists.
Lists allocate_lists(Segment& segment) {
  std::partial_sum(segment.starts.begin(), segment.starts.end(), segment.starts.begin());
  const auto memory = std::make_shared<Matrix>(Element::kByte, block_bytes(segment), 1);
  segment.memory = memory;
  place_lists(segment, memory->bytes(0));
  const Lists lists{memory->bytes(0),
                    reinterpret_cast<uint16_t*>(memory->bytes(segment.payloads.size()))};
  const size_t postings = segment.posting_count();
  std::fill_n(lists.payloads + postings * segment.payload_bytes, kPadding * segment.payload_bytes,
              0);
  std::fill_n(lists.images + postings, kPadding, 0);
  return lists;
}

// Fills the lists of the words in [begin, end), a stretch at a time so that writes stay in cache.
template <size_t kPayloadBytes>
void scatter(std::span<const Postings> images, size_t begin, size_t end, size_t stretch,
             const Segment& segment, Lists lists) {
  std::vector<uint32_t> next(segment.starts.begin() + static_cast<ptrdiff_t>(begin),
                             segment.starts.begin() + static_cast<ptrdiff_t>(end));
  std::vector<uint32_t> cursors(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    cursors[i] = static_cast<uint32_t>(std::ranges::lower_bound(images[i].words, begin) -
                                       images[i].words.begin());
  }
  for (size_t first = begin; first < end; first += stretch) {
    checkpoint();
    const size_t limit = std::min(end, first + stretch);
    for (size_t i = 0; i < images.size(); ++i) {
      if (i + 6 < images.size()) {
        prefetch(images[i + 6].words.data() + cursors[i + 6], 128);
        prefetch(images[i + 6].payloads + cursors[i + 6] * kPayloadBytes, 20 * kPayloadBytes);
      }
      const Postings image = images[i];
      size_t at = cursors[i];
      for (; at < image.words.size() && image.words[at] < limit; ++at) {
        const size_t place = next[image.words[at] - begin]++;
        lists.images[place] = static_cast<uint16_t>(i);
        std::memcpy(lists.payloads + place * kPayloadBytes, image.payloads + at * kPayloadBytes,
                    kPayloadBytes);
      }
      cursors[i] = static_cast<uint32_t>(at);
    }
  }
}

void check_numbers(std::span<const uint16_t> numbers, const Segment& segment) {
  uint16_t highest = 0;
  for (const uint16_t image : numbers) highest = std::max(highest, image);
  require_intact(segment.posting_count() == 0 || highest < segment.keys.size(),
                 "the stored lists name unknown images");
}

}  // namespace

size_t Segment::memory_bytes() const {
  return keys.size() * (sizeof(Key) + sizeof(uint32_t) + 1) + starts.size() * sizeof(uint32_t) +
         block_bytes(*this);
}

Bytes Segment::serialise_head(uint32_t version) const {
  const FileHeader header{version, static_cast<uint32_t>(payload_bytes),
                          static_cast<uint32_t>(starts.size() - 1),
                          static_cast<uint32_t>(keys.size())};
  Bytes head;
  append<FileHeader>(head, {&header, 1});
  append<Key>(head, keys);
  append<uint32_t>(head, sizes);
  append<uint32_t>(head, starts);
  head.resize(round_up(head.size(), kVectorBytes));
  return head;
}

Segment Segment::parse(std::span<const uint8_t> bytes, std::shared_ptr<const void> file,
                       uint32_t version, Scoring scoring, size_t word_count) {
  std::span<const uint8_t> rest = bytes;
  const FileHeader header = take<FileHeader>(rest, 1)[0];
  require_intact(header.version == version && header.words == word_count &&
                     header.payload_bytes == vw::payload_bytes(scoring) &&
                     header.images <= kMostImages,
                 "the stored lists are of another kind");
  Segment segment{header.payload_bytes, take<Key>(rest, header.images),
                  take<uint32_t>(rest, header.images), take<uint32_t>(rest, word_count + 1)};
  const size_t head = round_up(bytes.size() - rest.size(), kVectorBytes);
  const size_t postings = segment.posting_count();
  require_intact(segment.starts[0] == 0 && std::ranges::is_sorted(segment.starts) &&
                     std::reduce(segment.sizes.begin(), segment.sizes.end(), size_t{0},
                                 std::plus<size_t>()) == postings &&
                     bytes.size() == head + block_bytes(segment),
                 "the stored lists have the wrong lengths");
  segment.file = std::move(file);
  place_lists(segment, bytes.data() + head);
  check_numbers(segment.images, segment);
  return segment;
}

LiveSegment::LiveSegment(Segment built)
    : segment(std::make_shared<const Segment>(std::move(built))),
      removed(segment->number_range()),
      live_images(segment->keys.size()),
      live_postings(segment->posting_count()) {}

Segment build_segment(std::span<const Key> keys, std::span<const Postings> images, Scoring scoring,
                      size_t word_count) {
  Segment segment{payload_bytes(scoring),
                  {keys.begin(), keys.end()},
                  {},
                  std::vector<uint32_t>(word_count + 1)};
  size_t total = 0;
  for (const Postings& image : images) {
    segment.sizes.push_back(static_cast<uint32_t>(image.words.size()));
    total += image.words.size();
    for (const uint32_t word : image.words) ++segment.starts[word + 1];
  }
  require(keys.size() <= Segment::kMostImages && total < size_t{1} << 31,
          "too many images for one segment");
  const Lists lists = allocate_lists(segment);
  const size_t stretch = divide_up(word_count, 64);
  const size_t block = total < 100000 ? word_count : 16 * stretch;
  parallel_blocks(word_count, block, [&](size_t begin, size_t end) {
    (scoring == Scoring::kAsmk
         ? scatter<sizeof(Signature)>
         : scatter<sizeof(uint32_t)>)(images, begin, end, stretch, segment, lists);
  });
  return segment;
}

Segment merge_segments(std::span<const LiveSegment> parts) {
  const size_t bytes = parts[0].segment->payload_bytes;
  const size_t word_count = parts[0].segment->starts.size() - 1;
  Segment merged{bytes, {}, {}, std::vector<uint32_t>(word_count + 1)};
  std::vector<std::vector<uint16_t>> numbers;
  // Each part's numbers are read twice and must not change in between, so a file's are copied.
  std::vector<std::vector<uint16_t>> copies;
  std::vector<std::span<const uint16_t>> images;
  for (const LiveSegment& part : parts) {
    const Segment& source = *part.segment;
    images.push_back(source.images);
    if (source.file != nullptr) {
      images.back() = copies.emplace_back(source.images.begin(), source.images.end());
      check_numbers(images.back(), source);
    }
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
        length -= part.removed[images.back()[at]];
      }
      merged.starts[word + 1] += length;
    }
  }
  const Lists lists = allocate_lists(merged);

  parallel_blocks(word_count, block_for(merged.posting_count() / word_count + 1),
                  [&](size_t begin, size_t end) {
                    size_t place = merged.starts[begin];
                    for (size_t word = begin; word < end; ++word) {
                      for (size_t i = 0; i < parts.size(); ++i) {
                        const Segment& source = *parts[i].segment;
                        // Runs of live postings are copied whole.
                        for (size_t at = source.starts[word], stop = source.starts[word + 1];
                             at < stop; ++at) {
                          const size_t first = at;
                          for (; at < stop && !parts[i].removed[images[i][at]]; ++at) {
                            lists.images[place + at - first] = numbers[i][images[i][at]];
                          }
                          std::memcpy(&lists.payloads[place * bytes],
                                      &source.payloads[first * bytes], (at - first) * bytes);
                          place += at - first;
                        }
                      }
                    }
                  });
  return merged;
}

}  // namespace vw
