#include "vocabulary/seeding.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "simd/linear.h"
#include "vocabulary/exact_search.h"

namespace vw {
namespace {

// Draws points with probability in proportion to their weights, or evenly if all are zero.
class WeightedDraw {
 public:
  explicit WeightedDraw(const std::vector<float>& weights) : totals_(weights.size()) {
    std::inclusive_scan(weights.begin(), weights.end(), totals_.begin(), std::plus<double>(), 0.0);
  }

  uint32_t operator()(Random& random) const {
    if (totals_.back() == 0) return static_cast<uint32_t>(random.below(totals_.size()));
    const auto found =
        std::upper_bound(totals_.begin(), totals_.end() - 1, random.uniform() * totals_.back());
    return static_cast<uint32_t>(found - totals_.begin());
  }

 private:
  std::vector<double> totals_;
};

// Of several draws, the one that lowers the distances most, which it then does. That seldom misses
// a distinct cluster.
uint32_t draw_greedily(Rows points, std::vector<float>& distances, size_t trials, Random& random) {
  const WeightedDraw draw(distances);
  std::vector<uint32_t> candidates(trials);
  for (uint32_t& candidate : candidates) candidate = draw(random);
  // Each block of points stays in the cache for all the trials.
  const size_t block = std::max<size_t>(16, 65536 / points.row_bytes());
  Matrix lowered(Element::kFloat, trials, points.count);
  std::vector<double> sums(trials * divide_up(points.count, block));
  parallel_blocks(points.count, block, [&](size_t begin, size_t end) {
    for (size_t trial = 0; trial < trials; ++trial) {
      float* const own = lowered.floats(trial);
      simd::nearer_distances(points, candidates[trial], points.slice(begin, end), &distances[begin],
                             own + begin);
      sums[begin / block * trials + trial] = std::reduce(own + begin, own + end, 0.0);
    }
  });
  std::vector<double> totals(trials);
  for (size_t i = 0; i < sums.size(); ++i) totals[i % trials] += sums[i];
  const auto best = static_cast<size_t>(std::ranges::min_element(totals) - totals.begin());
  std::copy_n(lowered.floats(best), points.count, distances.begin());
  return candidates[best];
}

// Up to `count` draws from distances that are not updated in between. Rejecting a draw in
// proportion to how much the earlier ones have lowered its distance makes up for that exactly.
std::vector<uint32_t> draw_many(Rows points, const std::vector<float>& distances, size_t count,
                                Random& random) {
  const WeightedDraw draw(distances);
  std::vector<uint32_t> drawn;
  for (size_t attempt = 0; attempt < 4 * count && drawn.size() < count; ++attempt) {
    const uint32_t candidate = draw(random);
    const double needed = random.uniform() * distances[candidate];
    const auto too_near = [&](uint32_t other) {
      return simd::squared_distance(points, candidate, points, other) < needed;
    };
    if (std::ranges::none_of(drawn, too_near)) drawn.push_back(candidate);
  }
  return drawn;
}

}  // namespace

Matrix seed_plus_plus(Rows points, size_t k, Random& random) {
  const size_t trials = 2 + static_cast<size_t>(std::log(static_cast<double>(k)));
  const bool greedy =
      static_cast<double>(k * trials * points.count) * static_cast<double>(points.dims + 32) < 3e9;
  std::vector<uint32_t> chosen{static_cast<uint32_t>(random.below(points.count))};
  std::vector<float> distances(points.count, Neighbours::kFar);
  simd::nearer_distances(points, chosen[0], points, distances.data(), distances.data());
  while (greedy && chosen.size() < k)
    chosen.push_back(draw_greedily(points, distances, trials, random));
  while (chosen.size() < k) {
    const size_t count =
        std::min({k - chosen.size(), std::max<size_t>(64, chosen.size()), size_t{1024}});
    const std::vector<uint32_t> drawn = draw_many(points, distances, count, random);
    chosen.insert(chosen.end(), drawn.begin(), drawn.end());
    if (drawn.empty() || chosen.size() == k) continue;
    const Neighbours nearest = ExactSearch(Matrix::gather(points, drawn).rows()).find(points, 1);
    for (size_t i = 0; i < points.count; ++i)
      distances[i] = std::min(distances[i], nearest.distances[i]);
  }
  return Matrix::gather(points, chosen);
}

void Reservoir::add(Rows batch) {
  require(seen_ == 0 || (batch.dims == kept_.dims() && batch.element == kept_.rows().element),
          "the batches differ in width or type");
  const size_t needed = std::min(capacity_, seen_ + batch.count);
  if (needed > kept_.count()) {
    // Room is added as rows come, since a generous sample size may never be reached.
    Matrix larger(batch.element, std::min(capacity_, 4 * needed), batch.dims);
    std::copy_n(kept_.bytes(0), seen_ * batch.row_bytes(), larger.bytes(0));
    kept_ = std::move(larger);
  }
  for (size_t row = 0; row < batch.count; ++row, ++seen_) {
    const size_t place = seen_ < capacity_ ? seen_ : random_.below(seen_ + 1);
    if (place < capacity_) kept_.set_row(place, batch, row);
  }
}

Matrix Reservoir::take() {
  kept_.truncate(std::exchange(seen_, 0));
  return std::exchange(kept_, Matrix());
}

}  // namespace vw
