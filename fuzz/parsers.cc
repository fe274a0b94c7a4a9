// A libFuzzer harness for every parser of untrusted bytes in the core. The first byte picks one.
#include <cstdint>
#include <vector>

#include "common/error.h"
#include "image/bitmap.h"
#include "image/grey.h"
#include "retrieval/inverted_file.h"
#include "retrieval/verification.h"

namespace {

using namespace vw;
using Input = std::span<const uint8_t>;

void use_bitmap(const Bitmap& image) {
  if (image.pixels.count() > 0)
    to_grey(image.pixels.rows(), {image.width, image.channels, image.wide, false});
}

void use_sketch(Input bytes) {
  const Sketch sketch = Sketch::parse(bytes);
  SketchMatcher(sketch).verify(sketch, {Model::kHomography, 12, 4, 0.35f});
}

void use_entries(Input bytes, Scoring scoring) {
  constexpr size_t kWords = 300;
  const Bytes aligned(bytes.begin(), bytes.end());
  const Entries entries = Entries::parse(aligned, scoring, kWords);
  const Key key = 1;
  const auto file = InvertedFile(scoring, kWords).change({}, {&key, 1}, {&entries, 1});
  file->search({entries, entries.words.size(), 1, nullptr});
  file->change({key}, {}, {});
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
    if (data[0] == 'a') use_entries(rest, Scoring::kAsmk);
    if (data[0] == 't') use_entries(rest, Scoring::kTfIdf);
  } catch (const Damaged&) {
    // A refusal is a right answer.
  }
  return 0;
}
