#include "retrieval/inverted_file.h"

#include <algorithm>

namespace vw {
namespace {

// A merge holds its inputs and its result at once, so this bounds the memory above the index.
constexpr size_t kMostMergedPostings = size_t{16} << 20;

// Merging neighbours of similar size keeps their number logarithmic, and the work too.
// Mapped ones are left as they are, since a merge would copy them into memory.
bool should_merge(const LiveSegment& older, const LiveSegment& newer, size_t word_count) {
  if (older.segment->file != nullptr || newer.segment->file != nullptr) return false;
  return older.live_postings <= 2 * newer.live_postings + word_count / 4 &&
         older.live_postings + newer.live_postings <= kMostMergedPostings &&
         older.live_images + newer.live_images <= Segment::kMostImages;
}

}  // namespace

std::shared_ptr<const InvertedFile> InvertedFile::change(std::vector<Key> removed,
                                                         std::optional<LiveSegment> added) const {
  require(!added || (added->segment->scoring == scoring_ &&
                     added->segment->starts.size() == word_count_ + 1),
          "the lists are of another kind than the inverted file");
  auto next = std::make_shared<InvertedFile>(scoring_, word_count_);
  next->latest_ = latest_;
  std::vector<LiveSegment>& parts = next->parts_;
  const auto append = [&](LiveSegment part) {
    if (part.live_images == 0) return;
    const bool hollow = 5 * part.live_postings < 4 * part.segment->posting_count();
    parts.push_back(hollow ? LiveSegment(merge_segments({&part, 1})) : std::move(part));
    while (parts.size() >= 2 && should_merge(parts.end()[-2], parts.back(), word_count_)) {
      LiveSegment merged(merge_segments(std::span(parts).last(2)));
      parts.pop_back();
      parts.back() = std::move(merged);
    }
  };

  std::ranges::sort(removed);
  for (LiveSegment part : parts_) {
    if (!removed.empty())
      part.remove_if([&](Key key) { return std::ranges::binary_search(removed, key); });
    append(std::move(part));
  }
  if (added) append(std::move(*added));
  return next;
}

size_t InvertedFile::posting_count() const {
  size_t total = 0;
  for (const LiveSegment& part : parts_) total += part.live_postings;
  return total;
}

size_t InvertedFile::memory_bytes() const {
  size_t total = 0;
  for (const LiveSegment& part : parts_) total += part.segment->memory_bytes();
  return total;
}

}  // namespace vw
