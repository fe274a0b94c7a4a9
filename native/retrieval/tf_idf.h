#pragma once

#include <memory>
#include <vector>

#include "retrieval/segment.h"

namespace vw {

// The weights of TF-IDF for one state of an index. Any change alters every image's norm, yet only
// the lists of the words that it touches are read again: with L = ln(N + 1) and l = ln(df + 1),
// a squared norm is L² Σc² - 2L Σc²l + Σc²l². The sums are whole numbers, so they never drift.
class TfIdf {
 public:
  struct Scores {
    std::vector<float> main;
    std::vector<float> tie_break;  // By the plain counts.
  };

  // `earlier` is null, or of any other state of the same index.
  TfIdf(std::span<const LiveSegment> parts, size_t word_count, const TfIdf* earlier);

  // Of each image of `segment`, which is the part with that number.
  Scores score(const Postings& query, const Segment& segment, size_t part) const;

 private:
  struct Sums {
    __int128 plain = 0, logs = 0, squared_logs = 0;
  };

  struct Part {
    std::weak_ptr<const Segment> segment;
    std::vector<uint8_t> removed;
    // Of the removed images, in each word's list. Null if there are none.
    std::shared_ptr<const std::vector<uint16_t>> dead;
    std::vector<Sums> sums;
    std::vector<float> norms;  // Inverted.
    std::vector<float> plain_norms;
  };

  const Part* find(const LiveSegment& part) const;
  void add_words(const Segment& segment, std::span<const uint32_t> words, const TfIdf* earlier,
                 std::vector<Sums>& sums) const;

  size_t images_ = 0;
  std::vector<uint32_t> frequencies_;
  std::vector<int64_t> logs_;
  std::vector<Part> parts_;
};

}  // namespace vw
