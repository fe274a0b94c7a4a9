// A libFuzzer harness for every parser of untrusted bytes in the core. The first byte picks one.
#include <cstdint>
#include <vector>

#include "image/bitmap.h"
#include "image/grey.h"
#include "matching/verification.h"
#include "retrieval/asmk.h"
#include "retrieval/inverted_file.h"
#include "retrieval/sketch_matcher.h"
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
  const SketchMatcher matcher(sketch, sketch.signature_bits);
  const Pairing pairing = matcher.pair_with(sketch);
  gather_evidence(pairing, SketchMatcher::verify(pairing, {Model::kHomography, 12, 4, 0.35f}), {});
}

constexpr size_t kWords = 300;

void use_segment(Segment segment, Scoring scoring, const Postings& postings) {
  const std::vector<Key> keys = segment.keys;
  const auto file = InvertedFile(scoring, kWords).change({}, LiveSegment(std::move(segment)));
  const Query query{&postings, 1, nullptr};
  file->search({&query, 1});
  if (!keys.empty()) file->change({keys[0]}, {})->search({&query, 1});
}

void use_postings(Input bytes, Scoring scoring) {
  const Postings postings(bytes, scoring, kWords);
  if (scoring == Scoring::kAsmk) AsmkScorer(postings, 1, kWords).score(bytes);
  SegmentBuilder builder(scoring, kWords, 0);
  builder.add(1, bytes);
  use_segment(builder.build(), scoring, postings);
}

void use_stored_lists(Input bytes, Scoring scoring) {
  const auto aligned = std::make_shared<const Bytes>(bytes.begin(), bytes.end());
  PostingWriter writer;
  for (uint32_t word = 0; word < kWords; ++word) writer.add(word, uint32_t{1});
  const Bytes every_word = writer.finish();
  use_segment(Segment::parse(*aligned, aligned, 2, scoring, kWords), scoring,
              {every_word, Scoring::kTfIdf, kWords});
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
