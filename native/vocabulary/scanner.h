#pragma once

#include <span>
#include <vector>

#include "common/matrix.h"
#include "vocabulary/neighbours.h"
#include "vocabulary/panels.h"

namespace vw {

// Finds the nearest centres of a batch of points, exactly, among the panels that it is shown.
// Byte products rule out nearly all centres, and the true distance decides among the rest.
class Scanner {
 public:
  // The batch is the rows `picks` of `points`. Results go to the same rows of `found`.
  Scanner(Rows points, std::vector<uint32_t> picks, Rows centres, std::span<const float> origin,
          Neighbours& found);

  // `members` are positions in the batch. No member may be shown one centre twice.
  void scan(const Panels& panels, size_t begin, size_t end, std::span<const uint32_t> members);
  void scan(const Panels& panels) { scan(panels, 0, panels.count(), everyone_); }

  // For each member, `count` ids of roughly the nearest centres: the nearest first, -1 for none.
  std::vector<int32_t> shortlist(const Panels& panels, size_t count);

 private:
  template <class Visit>
  void visit_bounds(const simd::PanelRange& range, std::span<const uint32_t> members,
                    const Visit& visit);
  void settle(uint32_t member, std::span<const float> bounds, float least, const int32_t* ids);

  Rows points_;
  std::vector<uint32_t> picks_;
  Rows centres_;
  Neighbours& found_;
  simd::CodeLayout layout_ = simd::code_layout();
  std::vector<uint32_t> everyone_;
  std::vector<simd::CodedPoint> coded_;
  Buffer<uint8_t> codes_;
  Buffer<float> bounds_;
  Buffer<uint32_t> positions_;
};

}  // namespace vw
