#pragma once

#include <span>
#include <vector>

#include "runtime/matrix.h"
#include "vocabulary/neighbours.h"
#include "vocabulary/panels.h"

namespace vw {

// Finds the nearest centres of a batch of points, exactly, among the panels that it is shown.
// Byte products rule out nearly all centres, and the true distance decides among the rest.
class Scanner {
 public:
  // The batch is the rows `picks` of `points`. Results go to the rows of `found` from
  // `first_result` on.
  Scanner(Rows points, std::vector<uint32_t> picks, Rows centres, std::span<const float> origin,
          Neighbours& found, size_t first_result);

  // `members` are positions in the batch. No member may be shown one centre twice.
  void scan(const Panels& panels, size_t begin, size_t end, std::span<const uint32_t> members);
  void scan(const Panels& panels) { scan(panels, 0, panels.count(), everyone_); }

  // For each member, `count` ids of roughly the nearest centres: the nearest first, -1 for none.
  std::vector<int32_t> shortlist(const Panels& panels, size_t count);

 private:
  // A few members, whose rows of `width` bounds are in bounds_.
  struct Tile {
    std::span<const uint32_t> members;
    size_t width;
    const simd::Least* least;
  };

  template <class Visit>
  void visit_bounds(const simd::PanelRange& range, std::span<const uint32_t> members,
                    const Visit& visit);
  float limit(uint32_t member) const;
  void measure(const Tile& tile, size_t count, const int32_t* ids);
  void settle(const Tile& tile, const int32_t* ids);
  void write_shortlist(const float* bounds, size_t width, simd::Least least, const int32_t* ids,
                       std::span<int32_t> list);

  Rows points_;
  std::vector<uint32_t> picks_;
  Rows centres_;
  Neighbours& found_;
  size_t first_result_;
  simd::CodeLayout layout_ = simd::code_layout();
  std::vector<uint32_t> everyone_;
  std::vector<simd::CodedPoint> coded_;
  Buffer<uint8_t> codes_;
  Buffer<float> bounds_;
  Buffer<uint32_t> positions_;
};

}  // namespace vw
