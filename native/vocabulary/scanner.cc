#include "vocabulary/scanner.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/parallel.h"
#include "simd/linear.h"

namespace vw {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr size_t kMostTileRows = 8;

}  // namespace

Scanner::Scanner(Rows points, std::vector<uint32_t> picks, Rows centres,
                 std::span<const float> origin, Neighbours& found, size_t first_result)
    : points_(points),
      picks_(std::move(picks)),
      centres_(centres),
      found_(found),
      first_result_(first_result),
      everyone_(count_up(0, picks_.size())),
      coded_(picks_.size()) {
  const size_t width = round_up(points.dims, 4);
  const bool in_place = points.is_bytes() && width == points.dims;
  if (!in_place) codes_.reset(picks_.size() * width);
  const Rows origin_row = Rows::of(origin.data(), 1, origin.size());
  const size_t ahead = std::min(picks_.size(), divide_up(4096, points.row_bytes()));
  for (size_t i = 0; i < ahead; ++i) prefetch(points.bytes(picks_[i]), points.row_bytes());
  for (size_t i = 0; i < picks_.size(); ++i) {
    if (i + ahead < picks_.size()) prefetch(points.bytes(picks_[i + ahead]), points.row_bytes());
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
  positions_.reset(layout_.tile_rows * width + 1);
  for (size_t first = 0; first < members.size(); first += layout_.tile_rows) {
    const size_t rows = std::min(layout_.tile_rows, members.size() - first);
    simd::CodedPoint tile[kMostTileRows];
    simd::Least least[kMostTileRows];
    for (size_t r = 0; r < rows; ++r) tile[r] = coded_[members[first + r]];
    simd::lower_bounds(range, {tile, rows}, !points_.is_bytes(), bounds_.data(), least);
    visit(Tile{members.subspan(first, rows), width, least});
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
                 [&](const Tile& tile) { settle(tile, panels.ids(first)); });
  }
}

// A centre whose bound exceeds this is no nearer than those already found.
float Scanner::limit(uint32_t member) const {
  const float own = coded_[member].norm * coded_[member].norm;
  const float worst = found_.worst(first_result_ + member);
  return worst == Neighbours::kFar ? worst : worst - own + 1e-5f * (worst + own);
}

// Measures the first `count` of positions_, and strikes their bounds out. Done in groups, the
// distances do not wait for one another.
void Scanner::measure(const Tile& tile, size_t count, const int32_t* ids) {
  constexpr size_t kGroup = 32;
  const auto width = static_cast<uint32_t>(tile.width);
  for (size_t next = 0; next < count;) {
    simd::RowPair pairs[kGroup];
    uint32_t owners[kGroup];
    size_t size = 0;
    for (const bool later = next > 0; next < count && size < kGroup; ++next) {
      const uint32_t position = positions_[next];
      const uint32_t member = tile.members[position / width];
      const float bound = std::exchange(bounds_[position], kInfinity);
      if (later && bound > limit(member)) continue;
      owners[size] = member;
      pairs[size++] = {picks_[member], static_cast<uint32_t>(ids[position % width])};
    }
    float distances[kGroup];
    simd::squared_distances(points_, centres_, {pairs, size}, distances);
    for (size_t i = 0; i < size; ++i)
      found_.offer(first_result_ + owners[i], static_cast<int32_t>(pairs[i].b), distances[i]);
  }
}

void Scanner::settle(const Tile& tile, const int32_t* ids) {
  const size_t rows = tile.members.size();
  float limits[kMostTileRows];
  const auto select = [&] {
    return simd::select_bounds(bounds_.data(), tile.width, {limits, rows}, positions_.data());
  };

  // A point that lacks neighbours first takes the likeliest, which give it a limit.
  size_t lacking = 0;
  for (size_t r = 0; r < rows; ++r) {
    const auto [least, column] = tile.least[r];
    limits[r] = -kInfinity;
    if (found_.worst(first_result_ + tile.members[r]) != Neighbours::kFar || least == kInfinity)
      continue;
    positions_[lacking++] = static_cast<uint32_t>(r * tile.width + column);
    if (found_.k > 1)
      limits[r] = simd::limit_for_rank(&bounds_[r * tile.width], tile.width, least, found_.k);
  }
  if (lacking > 0) measure(tile, found_.k > 1 ? select() : lacking, ids);

  bool any = false;
  for (size_t r = 0; r < rows; ++r) {
    const float most = limit(tile.members[r]);
    const bool open = tile.least[r].bound <= most;
    limits[r] = open ? most : -kInfinity;
    any |= open;
  }
  if (any) measure(tile, select(), ids);
}

void Scanner::write_shortlist(const float* bounds, size_t width, simd::Least least,
                              const int32_t* ids, std::span<int32_t> list) {
  const float most = simd::limit_for_rank(bounds, width, least.bound, list.size());
  uint32_t* const first = positions_.data();
  uint32_t* last = first + simd::select_bounds(bounds, width, {&most, 1}, first);
  if (last > first + list.size()) {
    std::ranges::nth_element(first, first + list.size(), last, {},
                             [&](uint32_t at) { return std::pair(bounds[at], at); });
    last = first + list.size();
  }
  std::iter_swap(first, std::ranges::find(first, last - 1, least.bound,
                                          [&](uint32_t at) { return bounds[at]; }));
  std::transform(first, last, list.begin(), [&](uint32_t at) { return ids[at]; });
}

std::vector<int32_t> Scanner::shortlist(const Panels& panels, size_t count) {
  std::vector<int32_t> lists(everyone_.size() * count, -1);
  visit_bounds(panels.range(0, panels.count()), everyone_, [&](const Tile& tile) {
    for (size_t r = 0; r < tile.members.size(); ++r) {
      write_shortlist(&bounds_[r * tile.width], tile.width, tile.least[r], panels.ids(0),
                      std::span(lists).subspan(tile.members[r] * count, count));
    }
  });
  return lists;
}

}  // namespace vw
