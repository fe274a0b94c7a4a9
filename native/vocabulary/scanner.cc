#include "vocabulary/scanner.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "common/parallel.h"
#include "simd/linear.h"

namespace vw {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr size_t kMostTileRows = 8;

}  // namespace

Scanner::Scanner(Rows points, std::vector<uint32_t> picks, Rows centres,
                 std::span<const float> origin, Neighbours& found)
    : points_(points),
      picks_(std::move(picks)),
      centres_(centres),
      found_(found),
      everyone_(count_up(0, picks_.size())),
      coded_(picks_.size()) {
  const size_t width = round_up(points.dims, 4);
  const bool in_place = points.is_bytes() && width == points.dims;
  if (!in_place) codes_.reset(picks_.size() * width);
  const Rows origin_row = Rows::of(origin.data(), 1, origin.size());
  for (size_t i = 0; i < picks_.size(); ++i) {
    if (i + 8 < picks_.size()) prefetch(points.bytes(picks_[i + 8]), points.row_bytes());
    const size_t row = picks_[i];
    uint8_t* const own = in_place ? nullptr : &codes_[i * width];
    if (!in_place) std::fill_n(own + width - 4, 4, 0);
    if (points.is_bytes()) {
      if (!in_place) std::copy_n(points.bytes(row), points.dims, own);
      const float norm = std::sqrt(simd::squared_distance(points, row, origin_row, 0));
      coded_[i] = {in_place ? points.bytes(row) : own, 1, norm, 0};
    } else {
      const auto rounded =
          simd::round_to_codes(points.floats(row), origin.data(), points.dims, 127, 128, own);
      coded_[i] = {own, rounded.step, rounded.norm, rounded.error};
    }
  }
}

template <class Visit>
void Scanner::visit_bounds(const simd::PanelRange& range, std::span<const uint32_t> members,
                           const Visit& visit) {
  const size_t width = range.count * layout_.panel_width;
  bounds_.reset(layout_.tile_rows * width);
  positions_.reset(width + 1);
  for (size_t first = 0; first < members.size(); first += layout_.tile_rows) {
    const size_t rows = std::min(layout_.tile_rows, members.size() - first);
    simd::CodedPoint tile[kMostTileRows];
    float least[kMostTileRows];
    for (size_t r = 0; r < rows; ++r) tile[r] = coded_[members[first + r]];
    simd::lower_bounds(range, {tile, rows}, !points_.is_bytes(), bounds_.data(), least);
    for (size_t r = 0; r < rows; ++r) {
      visit(members[first + r], std::span<const float>(&bounds_[r * width], width), least[r]);
    }
  }
}

void Scanner::scan(const Panels& panels, size_t begin, size_t end,
                   std::span<const uint32_t> members) {
  // A stretch of panels stays in the second-level cache, and a tile's bounds in the first.
  const size_t centres = std::clamp<size_t>((size_t{256} << 10) / centres_.dims, 1, 1024);
  const size_t stretch = divide_up(centres, layout_.panel_width);
  for (size_t first = begin; first < end; first += stretch) {
    if (first != begin) checkpoint();
    visit_bounds(panels.range(first, std::min(end, first + stretch)), members,
                 [&](uint32_t member, std::span<const float> bounds, float least) {
                   settle(member, bounds, least, panels.ids(first));
                 });
  }
}

void Scanner::settle(uint32_t member, std::span<const float> bounds, float least,
                     const int32_t* ids) {
  const size_t row = picks_[member];
  const float own = coded_[member].norm * coded_[member].norm;
  // A centre whose bound exceeds this is no nearer than those already found.
  const auto limit = [&] {
    const float worst = found_.worst(row);
    return worst == Neighbours::kFar ? worst : worst - own + 1e-5f * (worst + own);
  };
  const auto measure = [&](float low, float high) {
    const size_t count =
        simd::select_bounds(bounds.data(), bounds.size(), low, high, positions_.data());
    for (size_t i = 0; i < count; ++i) {
      if (count > 4 && bounds[positions_[i]] > limit()) continue;
      const int32_t id = ids[positions_[i]];
      found_.offer(row, id, simd::squared_distance(points_, row, centres_, id));
    }
  };

  if (least > limit()) return;
  float done = -kInfinity;
  if (found_.worst(row) == Neighbours::kFar) {
    done =
        found_.k == 1 ? least : simd::limit_for_rank(bounds.data(), bounds.size(), least, found_.k);
    measure(-kInfinity, done);
  }
  measure(done, limit());
}

std::vector<int32_t> Scanner::shortlist(const Panels& panels, size_t count) {
  std::vector<int32_t> lists(everyone_.size() * count, -1);
  visit_bounds(panels.range(0, panels.count()), everyone_,
               [&](uint32_t member, std::span<const float> bounds, float least) {
                 const float limit =
                     simd::limit_for_rank(bounds.data(), bounds.size(), least, count);
                 uint32_t* const first = positions_.data();
                 uint32_t* last = first + simd::select_bounds(bounds.data(), bounds.size(),
                                                              -kInfinity, limit, first);
                 const auto bound_at = [&](uint32_t position) { return bounds[position]; };
                 if (last > first + count) {
                   std::ranges::nth_element(first, first + count, last, {},
                                            [&](uint32_t at) { return std::pair(bounds[at], at); });
                   last = first + count;
                 }
                 std::iter_swap(first, std::ranges::find(first, last - 1, least, bound_at));
                 std::transform(first, last, &lists[member * count],
                                [&](uint32_t at) { return panels.ids(0)[at]; });
               });
  return lists;
}

}  // namespace vw
