#include "vocabulary/kd_forest.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/per_thread.h"
#include "simd/linear.h"

namespace vw {
namespace {

// A step of the queue costs as much as several distances, so leaves hold several points.
constexpr size_t kLeafSize = 8;
constexpr size_t kSplitSample = 64;
constexpr size_t kSplitChoices = 5;
constexpr size_t kQueriesPerTask = 64;

struct Split {
  size_t dim;
  float value;
};

// The mean of one of the dimensions of highest variance, estimated from a sample.
Split choose_split(Rows points, std::span<const uint32_t> members, Random& random) {
  thread_local auto& first = per_thread<std::vector<float>>();
  thread_local auto& row = per_thread<std::vector<float>>();
  thread_local auto& sums = per_thread<std::vector<float>>();
  thread_local auto& spread = per_thread<std::vector<float>>();
  first.resize(points.dims);
  row.resize(points.dims);
  sums.assign(points.dims, 0);
  spread.assign(points.dims, 0);
  const size_t count = std::min(kSplitSample, members.size());
  points.copy_row(members[0], first.data());
  for (size_t i = 1; i < count; ++i) {
    points.copy_row(members[i * members.size() / count], row.data());
    for (size_t dim = 0; dim < points.dims; ++dim) {
      const float offset = row[dim] - first[dim];
      sums[dim] += offset;
      spread[dim] += offset * offset;
    }
  }
  for (size_t dim = 0; dim < points.dims; ++dim) {
    spread[dim] -= sums[dim] * sums[dim] / static_cast<float>(count);
  }
  auto widest = std::ranges::max_element(spread);
  const size_t choices = std::clamp<size_t>(points.dims / 4, 1, kSplitChoices);
  for (size_t skip = random.below(choices); skip > 0; --skip) {
    const float spent = std::exchange(*widest, -1);
    const auto next = std::ranges::max_element(spread);
    if (*next < spent / 4) break;
    widest = next;
  }
  const auto dim = static_cast<size_t>(widest - spread.begin());
  return {dim, first[dim] + sums[dim] / static_cast<float>(count)};
}

}  // namespace

// The state of one query.
struct KdForest::Walk {
  Rows queries;
  Neighbours& found;
  size_t query = 0;
  std::vector<float> values{};
  std::vector<float> gaps{};      // From the query to the current cell, by dimension.
  std::vector<uint64_t> queue{};  // A distance's bits above a node: such floats sort as integers.
  std::vector<uint64_t> seen{};   // A bit for each point.
  std::vector<uint32_t> checked{};

  void start(size_t index) {
    query = index;
    values.resize(queries.dims);
    queries.copy_row(index, values.data());
  }

  void measure(const Rows& points, uint32_t point) {
    found.offer(query, static_cast<int32_t>(point),
                simd::squared_distance(queries, query, points, point));
  }
};

KdForest::KdForest(Rows points, size_t trees, uint64_t seed) : points_(points) {
  require(points.count > 0 && trees > 0 && points.count * trees < size_t{1} << 31,
          "a forest holds from 1 to 2^31 points in all its trees");
  order_.resize(points.count * trees);
  std::vector<std::vector<Node>> grown(trees, std::vector<Node>(1));
  parallel_blocks_with_progress(trees, 1, [&](size_t tree, size_t) {
    const std::span<uint32_t> members(&order_[tree * points.count], points.count);
    std::iota(members.begin(), members.end(), 0);
    Random random(seed, tree);
    grow(grown[tree], 0, members, random);
  });
  for (const std::vector<Node>& tree : grown) {
    roots_.push_back(static_cast<uint32_t>(nodes_.size()));
    for (Node node : tree) {
      if (node.leaf_size == 0) node.first += roots_.back();
      nodes_.push_back(node);
    }
  }
}

void KdForest::grow(std::vector<Node>& nodes, size_t node, std::span<uint32_t> members,
                    Random& random) {
  if (members.size() <= kLeafSize) {
    nodes[node] = {static_cast<uint32_t>(members.data() - order_.data()), 0,
                   static_cast<uint16_t>(members.size()), 0};
    return;
  }
  if (members.size() > 1024) checkpoint();
  Split split = choose_split(points_, members, random);
  const auto value_of = [&](uint32_t point) { return points_.at(point, split.dim); };
  size_t left = 0;
  for (uint32_t& point : members) {
    const bool below = value_of(point) < split.value;
    std::swap(point, members[left]);
    left += below;
  }
  if (std::min(left, members.size() - left) <= members.size() / 8) {
    // The mean splits skewed or equal values badly. The median keeps the tree shallow.
    left = members.size() / 2;
    std::ranges::nth_element(members, members.begin() + static_cast<ptrdiff_t>(left), {},
                             [&](uint32_t point) { return std::pair(value_of(point), point); });
    split.value = value_of(members[left]);
  }
  const size_t first = nodes.size();
  nodes[node] = {static_cast<uint32_t>(first), static_cast<uint16_t>(split.dim), 0, split.value};
  nodes.resize(first + 2);
  grow(nodes, first, members.first(left), random);
  grow(nodes, first + 1, members.subspan(left), random);
}

Neighbours KdForest::find(Rows queries, size_t k, size_t checks) const {
  Neighbours found(queries.count, k);
  parallel_blocks_with_progress(queries.count, kQueriesPerTask, [&](size_t begin, size_t end) {
    Walk walk{queries, found};
    walk.seen.resize(divide_up(points_.count, 64));
    for (size_t query = begin; query < end; ++query) {
      walk.start(query);
      search_best_bins(walk, std::min(points_.count, std::max(k, checks)));
    }
  });
  return found;
}

// Gathers the candidates first, so that their rows are on the way to the cache when measured.
void KdForest::search_best_bins(Walk& walk, size_t checks) const {
  walk.queue.assign(roots_.begin(), roots_.end());
  walk.checked.clear();
  while (walk.checked.size() < checks) {
    std::ranges::pop_heap(walk.queue, std::greater());
    const auto bound = std::bit_cast<float>(static_cast<uint32_t>(walk.queue.back() >> 32));
    Node node = nodes_[static_cast<uint32_t>(walk.queue.back())];
    walk.queue.pop_back();
    while (node.leaf_size == 0) {
      const float gap = walk.values[node.dim] - node.split;
      const uint32_t side = gap >= 0;
      walk.queue.push_back(uint64_t{std::bit_cast<uint32_t>(bound + gap * gap)} << 32 |
                           (node.first + 1 - side));
      std::ranges::push_heap(walk.queue, std::greater());
      node = nodes_[node.first + side];
    }
    for (const uint32_t point : std::span(&order_[node.first], node.leaf_size)) {
      const uint64_t bit = uint64_t{1} << (point % 64);
      if ((walk.seen[point / 64] & bit) != 0) continue;
      walk.seen[point / 64] |= bit;
      walk.checked.push_back(point);
      prefetch(points_.bytes(point), points_.row_bytes());
    }
  }
  for (const uint32_t point : walk.checked) {
    walk.seen[point / 64] = 0;
    walk.measure(points_, point);
  }
}

Neighbours KdForest::find_exact(Rows queries, size_t k) const {
  Neighbours found(queries.count, k);
  parallel_blocks_with_progress(queries.count, kQueriesPerTask, [&](size_t begin, size_t end) {
    Walk walk{queries, found};
    walk.gaps.resize(queries.dims);
    for (size_t query = begin; query < end; ++query) {
      walk.start(query);
      backtrack(walk, 0, 0);
    }
  });
  return found;
}

// `bound` is the squared distance to the node's cell, kept up as by Arya and Mount (1993).
void KdForest::backtrack(Walk& walk, uint32_t index, double bound) const {
  const Node& node = nodes_[index];
  if (node.leaf_size > 0) {
    for (const uint32_t point : std::span(&order_[node.first], node.leaf_size))
      walk.measure(points_, point);
    return;
  }
  const float gap = walk.values[node.dim] - node.split;
  const uint32_t side = gap >= 0;
  backtrack(walk, node.first + side, bound);
  const float old = walk.gaps[node.dim];
  const double beyond = bound - double{old} * old + double{gap} * gap;
  if (beyond * (1 - 1e-5) > walk.found.worst(walk.query)) return;
  walk.gaps[node.dim] = gap;
  backtrack(walk, node.first + 1 - side, beyond);
  walk.gaps[node.dim] = old;
}

}  // namespace vw
