#include "retrieval/look_alikes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "runtime/error.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

constexpr size_t kParts = 16;

// The means of equal parts of a thumbnail. Their distance is a lower bound of the thumbnails' own.
using Outline = std::array<uint8_t, kParts>;

template <class Size>
int distance(const uint8_t* a, const uint8_t* b, Size count) {
  int sum = 0;
  for (size_t i = 0; i < count; ++i) sum += std::abs(a[i] - b[i]);
  return sum;
}

bool stays_within(const uint8_t* a, const uint8_t* b, size_t count, int limit) {
  uint8_t peak = 0;
  for (size_t i = 0; i < count; ++i)
    peak = std::max(peak, static_cast<uint8_t>(std::max(a[i], b[i]) - std::min(a[i], b[i])));
  return peak <= limit;
}

uint32_t root_of(std::vector<uint32_t>& parents, uint32_t i) {
  while (parents[i] != i) i = parents[i] = parents[parents[i]];
  return i;
}

}  // namespace

std::vector<uint32_t> label_look_alikes(Rows thumbnails, std::span<const float> shapes,
                                        const Closeness& closeness) {
  const size_t count = thumbnails.count, dims = thumbnails.dims, part = dims / kParts;
  require(thumbnails.is_bytes() && part > 0 && dims % kParts == 0 && shapes.size() == 2 * count,
          "each thumbnail needs a shape");
  const auto limit = static_cast<int>(closeness.mean * static_cast<float>(dims));
  const auto outline_limit = static_cast<int>((closeness.mean + 1) * kParts);

  // In the order of brightness, only those that follow soon can be close.
  std::vector<std::pair<int, uint32_t>> order(count);
  for (uint32_t i = 0; i < count; ++i)
    order[i] = {std::accumulate(thumbnails.bytes(i), thumbnails.bytes(i + 1), 0), i};
  std::ranges::sort(order);
  std::vector<Outline> outlines(count);
  for (size_t i = 0; i < count; ++i) {
    const uint8_t* from = thumbnails.bytes(order[i].second);
    for (uint8_t& mean : outlines[i]) {
      mean = static_cast<uint8_t>(std::accumulate(from, from + part, size_t{0}) / part);
      from += part;
    }
  }

  std::vector<uint32_t> parents(count);
  std::iota(parents.begin(), parents.end(), 0);
  for (size_t i = 0, end = 0; i < count; ++i) {
    while (end < count && order[end].first - order[i].first <= limit) ++end;
    const uint32_t a = order[i].second;
    for (size_t j = i + 1; j < end; ++j) {
      if (distance(outlines[i].data(), outlines[j].data(),
                   std::integral_constant<size_t, kParts>{}) > outline_limit)
        continue;
      const uint32_t b = order[j].second;
      if (shapes[2 * a] > shapes[2 * b + 1] || shapes[2 * b] > shapes[2 * a + 1]) continue;
      const uint32_t root = root_of(parents, a), other = root_of(parents, b);
      if (root != other &&
          stays_within(thumbnails.bytes(a), thumbnails.bytes(b), dims, closeness.peak) &&
          distance(thumbnails.bytes(a), thumbnails.bytes(b), dims) <= limit)
        parents[other] = root;
    }
    if (i % 64 == 0) checkpoint();
  }
  for (uint32_t i = 0; i < count; ++i) parents[i] = root_of(parents, i);
  return parents;
}

}  // namespace vw
