// A libFuzzer harness for every parser of untrusted bytes in the core. The first byte picks one.
#include <cstdint>
#include <numeric>
#include <vector>

#include "image/bitmap.h"
#include "image/grey.h"
#include "matching/verification.h"
#include "retrieval/inverted_file.h"
#include "runtime/error.h"

namespace {

using namespace vw;
using Input = std::span<const uint8_t>;

void use_bitmap(const Bitmap& image) {
  if (image.pixels.count() > 0)
    to_grey(image.pixels.rows(), {image.width, image.channels, image.wide, false});
}

void use_sketch(Input bytes) {
  const Sketch sketch = Sketch::parse(bytes);
  const SketchMatcher matcher(sketch);
  const Pairing pairing = matcher.pair_with(sketch);
  gather_evidence(pairing, SketchMatcher::verify(pairing, {Model::kHomography, 12, 4, 0.35f}), {});
}

constexpr size_t kWords = 300;

void use_segment(Segment segment, Scoring scoring, const Postings& query) {
  const std::vector<Key> keys = segment.keys;
  const auto file = InvertedFile(scoring, kWords).change({}, LiveSegment(std::move(segment)));
  file->search({query, query.words.size(), 1, nullptr});
  if (!keys.empty()) file->change({keys[0]}, {})->search({query, query.words.size(), 1, nullptr});
}

void use_postings(Input bytes, Scoring scoring) {
  const Bytes aligned(bytes.begin(), bytes.end());
  const Postings postings = Postings::parse(aligned, 1, scoring, kWords);
  const Key key = 1;
  use_segment(build_segment({&key, 1}, {&postings, 1}, scoring, kWords), scoring, postings);
}

void use_stored_lists(Input bytes, Scoring scoring) {
  const auto aligned = std::make_shared<const Bytes>(bytes.begin(), bytes.end());
  std::vector<uint32_t> every_word(kWords);
  std::iota(every_word.begin(), every_word.end(), 0);
  const Bytes payloads(kWords * payload_bytes(scoring), 1);
  use_segment(Segment::parse(*aligned, aligned, scoring, kWords), scoring,
              {every_word, payloads.data()});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kMostPixels = 1 << 16;
  if (size == 0) return 0;
  const Input rest(data + 1, size - 1);
  try {
    if (data[0] == 'b') use_bitmap(read_bmp(rest, kMostPixels));
    if (data[0] == 'p') use_bitmap(read_netpbm(rest, kMostPixels));
    if (data[0] == 's') use_sketch(rest);
    if (data[0] == 'a') use_postings(rest, Scoring::kAsmk);
    if (data[0] == 't') use_postings(rest, Scoring::kTfIdf);
    if (data[0] == 'A') use_stored_lists(rest, Scoring::kAsmk);
    if (data[0] == 'T') use_stored_lists(rest, Scoring::kTfIdf);
  } catch (const Damaged&) {
    // A refusal is a right answer.
  }
  return 0;
}
