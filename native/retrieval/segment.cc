#include "retrieval/segment.h"

#include <algorithm>
#include <numeric>

#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

// The scan reads whole pieces.
constexpr size_t kPadding = 32;
static_assert(kPadding >= simd::kPiecePostings);

struct FileHeader {
  uint32_t version;
  uint32_t scoring;  // In version 1, the bytes of a payload.
  uint32_t words;
  uint32_t images;
};

size_t block_bytes(const Segment& segment) {
  return (segment.posting_count() + kPadding) * sizeof(Posting);
}

void place_lists(Segment& segment, const uint8_t* block) {
  segment.postings = {reinterpret_cast<const Posting*>(block), segment.posting_count() + kPadding};
  for (const uint32_t size : segment.sizes) segment.scales.push_back(inverse_root(size));
}

Posting* allocate_lists(Segment& segment) {
  const auto memory = std::make_shared<Matrix>(Element::kByte, block_bytes(segment), 1);
  segment.memory = memory;
  place_lists(segment, memory->bytes(0));
  auto* postings = reinterpret_cast<Posting*>(memory->bytes(0));
  std::fill_n(postings + segment.posting_count(), kPadding, Posting{});
  return postings;
}

// Version 1 has whole payloads, and then the images' numbers, each with 16 more of zeros.
void copy_wide_lists(Segment& segment, std::span<const uint8_t> block, size_t payload_bytes) {
  const size_t count = segment.posting_count();
  require_intact(block.size() == (count + 16) * (payload_bytes + sizeof(uint16_t)),
                 "the stored lists have the wrong lengths");
  const uint8_t* numbers = block.data() + (count + 16) * payload_bytes;
  Posting* postings = allocate_lists(segment);
  for (size_t i = 0; i < count; ++i) {
    const uint8_t* payload = block.data() + i * payload_bytes;
    postings[i] = {read_unaligned<uint16_t>(numbers + i * sizeof(uint16_t)),
                   segment.scoring == Scoring::kAsmk
                       ? summary_of(read_unaligned<Signature>(payload))
                       : summary_of(read_unaligned<uint32_t>(payload))};
  }
}

}  // namespace

size_t Segment::memory_bytes() const {
  return keys.size() * (sizeof(Key) + sizeof(uint32_t) + sizeof(float) + 1) +
         starts.size() * sizeof(uint32_t) + block_bytes(*this);
}

Bytes Segment::serialise_head(uint32_t version) const {
  const FileHeader header{version, static_cast<uint32_t>(scoring),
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
  const bool wide = version == 1;
  require_intact(
      header.version == version && header.words == word_count &&
          header.scoring == (wide ? payload_bytes(scoring) : static_cast<size_t>(scoring)) &&
          header.images <= kMostImages,
      "the stored lists are of another kind");
  Segment segment{scoring, take<Key>(rest, header.images), take<uint32_t>(rest, header.images),
                  take<uint32_t>(rest, word_count + 1)};
  const size_t head = round_up(bytes.size() - rest.size(), kVectorBytes);
  const size_t postings = segment.posting_count();
  require_intact(segment.starts[0] == 0 && std::ranges::is_sorted(segment.starts) &&
                     std::reduce(segment.sizes.begin(), segment.sizes.end(), size_t{0},
                                 std::plus<size_t>()) == postings &&
                     (wide ? bytes.size() >= head : bytes.size() == head + block_bytes(segment)),
                 "the stored lists have the wrong lengths");
  if (wide) {
    copy_wide_lists(segment, bytes.subspan(head), header.scoring);
  } else {
    segment.file = std::move(file);
    place_lists(segment, bytes.data() + head);
  }
  uint16_t highest = 0;
  for (const Posting posting : segment.postings) highest = std::max(highest, posting.image);
  require_intact(postings == 0 || highest < segment.keys.size(),
                 "the stored lists name unknown images");
  return segment;
}

LiveSegment::LiveSegment(Segment built)
    : segment(std::make_shared<const Segment>(std::move(built))),
      removed(segment->keys.size()),
      live_images(segment->keys.size()),
      live_postings(segment->posting_count()) {
  removed.resize(segment->number_range(), 1);
}

SegmentBuilder::SegmentBuilder(Scoring scoring, size_t word_count, size_t most_postings)
    : scoring_(scoring), word_count_(word_count) {
  words_.reserve(most_postings);
  summaries_.reserve(most_postings);
}

void SegmentBuilder::add(Key key, std::span<const uint8_t> record) {
  const Postings image(record, scoring_, word_count_);
  const size_t first = words_.size(), count = image.words().size();
  require(keys_.size() < Segment::kMostImages && first + count < size_t{1} << 31,
          "too many images for one segment");
  words_.insert(words_.end(), image.words().begin(), image.words().end());
  summaries_.resize(first + count);
  for (size_t i = 0; i < count; ++i) summaries_[first + i] = image.summary(i);
  keys_.push_back(key);
  firsts_.push_back(static_cast<uint32_t>(words_.size()));
}

// Fills the lists of the words in [begin, end), a stretch at a time so that writes stay in cache.
void SegmentBuilder::scatter(size_t begin, size_t end, size_t stretch, const Segment& segment,
                             Posting* postings) const {
  std::vector<uint32_t> next(&segment.starts[begin], &segment.starts[end]);
  std::vector<uint32_t> cursors(keys_.size());
  const uint32_t* words = words_.data();
  for (size_t i = 0; i < keys_.size(); ++i)
    cursors[i] = static_cast<uint32_t>(
        std::lower_bound(words + firsts_[i], words + firsts_[i + 1], begin) - words);
  for (size_t first = begin; first < end; first += stretch) {
    checkpoint();
    const size_t limit = std::min(end, first + stretch);
    for (size_t i = 0; i < keys_.size(); ++i) {
      if (i + 4 < keys_.size()) {
        prefetch(words + cursors[i + 4], 320);
        prefetch(summaries_.data() + cursors[i + 4], 192);
      }
      uint32_t at = cursors[i];
      for (const uint32_t stop = firsts_[i + 1]; at < stop && words[at] < limit; ++at)
        postings[next[words[at] - begin]++] = {static_cast<uint16_t>(i), summaries_[at]};
      cursors[i] = at;
    }
  }
}

Segment SegmentBuilder::build() const {
  Segment segment{scoring_, keys_, {}, std::vector<uint32_t>(word_count_ + 1)};
  for (size_t i = 0; i < keys_.size(); ++i) segment.sizes.push_back(firsts_[i + 1] - firsts_[i]);
  for (const uint32_t word : words_) ++segment.starts[word + 1];
  std::partial_sum(segment.starts.begin(), segment.starts.end(), segment.starts.begin());
  Posting* postings = allocate_lists(segment);
  const size_t stretch = divide_up(word_count_, 16);
  parallel_blocks(
      word_count_, words_.size() < 100000 ? word_count_ : 4 * stretch,
      [&](size_t begin, size_t end) { scatter(begin, end, stretch, segment, postings); });
  return segment;
}

Segment merge_segments(std::span<const LiveSegment> parts) {
  const size_t word_count = parts[0].segment->starts.size() - 1;
  Segment merged{parts[0].segment->scoring, {}, {}, std::vector<uint32_t>(word_count + 1)};
  std::vector<std::vector<uint16_t>> numbers;
  for (const LiveSegment& part : parts) {
    const Segment& source = *part.segment;
    numbers.emplace_back(source.number_range());
    for (size_t image = 0; image < source.keys.size(); ++image) {
      if (part.removed[image]) continue;
      numbers.back()[image] = static_cast<uint16_t>(merged.keys.size());
      merged.keys.push_back(source.keys[image]);
      merged.sizes.push_back(source.sizes[image]);
    }
    const bool whole = part.live_images == source.keys.size();
    for (size_t word = 0; word < word_count; ++word) {
      merged.starts[word + 1] += static_cast<uint32_t>(source.list(word).size());
      if (whole) continue;
      for (const Posting posting : source.list(word))
        merged.starts[word + 1] -= part.removed[posting.image];
    }
  }
  require(merged.keys.size() <= Segment::kMostImages, "too many images for one segment");
  std::partial_sum(merged.starts.begin(), merged.starts.end(), merged.starts.begin());
  Posting* postings = allocate_lists(merged);

  const auto fill = [&](size_t begin, size_t end) {
    for (size_t word = begin; word < end; ++word) {
      Posting* place = postings + merged.starts[word];
      // A file can be changed from outside since its postings were counted.
      Posting* const stop = postings + merged.starts[word + 1];
      for (size_t i = 0; i < parts.size(); ++i) {
        for (const Posting posting : parts[i].segment->list(word))
          if (place != stop && !parts[i].removed[posting.image])
            *place++ = {numbers[i][posting.image], posting.summary};
      }
      require_intact(place == stop, "the stored lists have changed");
    }
  };
  parallel_blocks(word_count, block_for(merged.posting_count() / word_count + 1), fill);
  return merged;
}

}  // namespace vw
