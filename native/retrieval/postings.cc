#include "retrieval/postings.h"

#include <bit>

namespace vw {
namespace {

// Counts votes for each of 64 bits at once. Plane k holds bit k of every count. The counts start
// so high that they overflow at the vote which wins.
class Ballot {
 public:
  explicit Ballot(size_t needed) : depth_(std::bit_width(needed)) {
    const size_t start = (size_t{1} << depth_) - needed;
    for (size_t k = 0; k < depth_; ++k) planes_[k] = 0 - (start >> k & 1);
  }

  void add(uint64_t carry) {
    for (size_t k = 0; k < depth_; ++k) carry &= std::exchange(planes_[k], planes_[k] ^ carry);
    won_ |= carry;
  }

  uint64_t won() const { return won_; }

 private:
  size_t depth_;
  uint64_t planes_[33];
  uint64_t won_ = 0;
};

}  // namespace

Postings::Postings(std::span<const uint8_t> bytes, Scoring scoring, size_t word_count)
    : scoring_(scoring) {
  if (PackedSketch::is_one(bytes)) {
    words_ = packed_.emplace(bytes).words();
    firsts_.resize(words_.size() + 1);
    size_t distinct = 0;
    for (uint32_t i = 0, last = 0; i < words_.size(); ++i) {
      const uint32_t word = words_[distinct] = words_[i];
      firsts_[distinct] = i;
      distinct += (std::exchange(last, word) != word) | (i == 0);
    }
    firsts_[distinct] = static_cast<uint32_t>(words_.size());
    words_.resize(distinct);
  } else {
    const size_t posting_bytes = sizeof(uint32_t) + payload_bytes(scoring);
    require_intact(bytes.size() % posting_bytes == 0, "an image's postings are cut short");
    words_ = take<uint32_t>(bytes, bytes.size() / posting_bytes);
    payloads_ = bytes.data();
  }
  uint32_t disorder = 0;
  for (size_t i = 1; i < words_.size(); ++i) disorder |= words_[i - 1] >= words_[i];
  require_intact(disorder == 0 && (words_.empty() || words_.back() < word_count),
                 "an image's words are out of order or not in the vocabulary");
}

// A tie goes to the first feature in the even bits, and to the second in the odd ones.
Signature Postings::majority(size_t first, size_t count) const {
  Ballot low(count / 2 + 1), high(count / 2 + 1);
  for (size_t i = first; i < first + count; ++i) {
    const Signature vote = packed_->signature(i);
    low.add(vote.low);
    high.add(vote.high);
  }
  if (count % 2 == 0) {
    constexpr uint64_t kEven = 0x5555555555555555;
    const Signature a = packed_->signature(first), b = packed_->signature(first + 1);
    low.add((a.low & kEven) | (b.low & ~kEven));
    high.add((a.high & kEven) | (b.high & ~kEven));
  }
  return {low.won(), high.won()};
}

Bytes Postings::serialise() const {
  PostingWriter writer;
  for (size_t i = 0; i < words_.size(); ++i) {
    if (scoring_ == Scoring::kAsmk) {
      writer.add(words_[i], signature(i));
    } else {
      writer.add(words_[i], count(i));
    }
  }
  return writer.finish();
}

}  // namespace vw
