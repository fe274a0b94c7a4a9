#include "vocabulary/kmeans.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>

#include "algebra/vectors.h"
#include "runtime/error.h"
#include "runtime/groups.h"
#include "runtime/parallel.h"
#include "simd/linear.h"
#include "vocabulary/local_assignment.h"
#include "vocabulary/scanner.h"
#include "vocabulary/seeding.h"

namespace vw {
namespace {

// Below this many centres, comparing a point with all of them costs no more than choosing some.
constexpr size_t kLocalFrom = 160;
// Below this, so few can be chosen that it suits only some data.
constexpr size_t kAlwaysLocalFrom = 400;
// Above this, choosing each centre's neighbours would cost more than it saves.
constexpr size_t kLocalUpTo = 16384;
// Empty clusters refilled in one pass.
constexpr size_t kMostRefills = 4096;

}  // namespace

size_t seeding_sample_size(size_t k, size_t row_bytes) {
  const size_t affordable = (size_t{32} << 20) / row_bytes;
  return std::max(2 * k, std::min(affordable, std::max<size_t>(16 * k, 4096)));
}

Matrix unit_rows(Rows rows) {
  Matrix unit = Matrix::floats_of(rows);
  parallel_blocks(rows.count, block_for(rows.dims), [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) scale_to_unit(unit.floats(row), rows.dims);
  });
  return unit;
}

void KMeans::seed_from(Rows points) {
  const size_t k = options_.k;
  require(k >= 1 && k <= points.count, "there are fewer points than clusters");
  // k-means++ takes k² steps or more, and gains little where clusters are this many.
  const bool at_random = options_.random_start || k > 32768;
  const size_t size =
      at_random ? k : std::min(points.count, seeding_sample_size(k, points.row_bytes()));
  const Matrix sample = Matrix::gather(points, random_.choose(size, points.count));
  start_from(at_random ? sample.rows() : seed_plus_plus(sample.rows(), k, random_).rows());
}

void KMeans::start_from(Rows centres) {
  require(centres.count == options_.k, "the starting centres must number k");
  centres_ = std::make_shared<Matrix>(options_.spherical ? unit_rows(centres)
                                                         : Matrix::floats_of(centres));
  quantizer_.reset();
  sums_.assign(centres.count * centres.dims, 0);
  counts_.assign(centres.count, 0);
  previous_.clear();
}

const Quantizer& KMeans::quantizer() {
  require(centres_ != nullptr, "k-means has no starting centres");
  if (quantizer_ == nullptr) {
    const bool by_cells = options_.algorithm == Algorithm::kAuto && options_.k >= kCellsFrom;
    quantizer_ = std::make_unique<Quantizer>(
        centres_,
        by_cells ? partition_into_cells(centres(), options_.seed) : std::vector<int32_t>(),
        options_.trees, options_.seed + passes_);
  }
  return *quantizer_;
}

Neighbours KMeans::assign_roughly(Rows batch) {
  const auto method =
      options_.algorithm == Algorithm::kForest ? SearchMethod::kForest : SearchMethod::kAuto;
  return quantizer().find(batch, {method, 1, options_.checks});
}

Neighbours KMeans::assign(Rows batch) {
  require_finite(batch);
  if (options_.algorithm == Algorithm::kForest && options_.k >= kCellsFrom)
    return assign_roughly(batch);
  return quantizer().find(batch, {SearchMethod::kExact, 1, 0});
}

void KMeans::add(Rows batch) {
  require_finite(batch);
  if (options_.algorithm != Algorithm::kMiniBatch) return accumulate(batch, assign_roughly(batch));
  // Sculley 2010: each centre is the mean of all the points that it has ever won.
  for (size_t begin = 0; begin < batch.count; begin += options_.batch_size) {
    const Rows part = batch.slice(begin, std::min(batch.count, begin + options_.batch_size));
    accumulate(part, assign_roughly(part));
    move_centres();
  }
}

void KMeans::add_all(Rows points) {
  if (options_.algorithm == Algorithm::kMiniBatch) {
    const std::vector<uint32_t> order = random_.choose(points.count, points.count);
    for (size_t begin = 0; begin < points.count; begin += options_.batch_size) {
      const size_t size = std::min(options_.batch_size, points.count - begin);
      add(Matrix::gather(points, std::span(order).subspan(begin, size)).rows());
    }
    return;
  }
  if (previous_.empty()) require_finite(points);
  const size_t k = options_.k;
  const bool may_be_local = options_.algorithm == Algorithm::kAuto && k >= kLocalFrom &&
                            k <= kLocalUpTo && points.count >= 16 * k &&
                            previous_.size() == points.count && points.dims == centres_->dims();
  const bool on_trial = may_be_local && k < kAlwaysLocalFrom;
  const size_t reach = on_trial ? 64 : (k > 4096 ? 256 : 128) / (passes_ > 10 ? 2 : 1);
  // All centres are considered again in passes 2, 10, 26, 58 and so on, so that no point stays
  // stranded. The less the centres move, the fewer are.
  const bool local =
      may_be_local && (!on_trial || moves_are_local_) && !std::has_single_bit(passes_ + 6);
  Neighbours nearest =
      local ? assign_locally(points, centres(), previous_, reach) : assign_roughly(points);
  // Later passes move too little to tell, and small losses add up.
  if (on_trial && passes_ == 2)
    moves_are_local_ = loses_little_locally(points, centres(), previous_, reach, nearest);
  // Soon few points change their centre, so the last pass's sums are corrected and not made anew.
  // Every so often they are, since floats of very different sizes could leave rounding behind.
  if (previous_.size() == points.count && passes_ % 8 != 1) {
    correct_sums(points, nearest.indices);
  } else {
    clear_sums();
    add_to_sums(points, nearest.indices, 1);
  }
  tally(points, nearest);
  previous_ = std::move(nearest.indices);
}

void KMeans::clear_sums() {
  std::ranges::fill(sums_, 0);
  std::ranges::fill(counts_, 0);
}

void KMeans::correct_sums(Rows points, std::span<const int32_t> centres) {
  Buffer<uint32_t> places(points.count + 1);
  size_t count = 0;
  for (uint32_t i = 0; i < points.count; ++i) {
    places[count] = i;
    count += centres[i] != previous_[i];
  }
  const std::span<const uint32_t> movers(places.data(), count);
  std::vector<int32_t> left(count), joined(count);
  for (size_t i = 0; i < count; ++i) {
    left[i] = previous_[movers[i]];
    joined[i] = centres[movers[i]];
  }
  add_to_sums(points, left, -1, movers);
  add_to_sums(points, joined, 1, movers);
}

void KMeans::add_to_sums(Rows batch, std::span<const int32_t> centres, int sign,
                         std::span<const uint32_t> rows) {
  const auto row_of = [&](uint32_t member) { return rows.empty() ? member : rows[member]; };
  // Each centre adds its own points in their order, so no sum depends on the threads.
  const Groups clusters(centres, options_.k);
  const size_t steps = clusters.size() * (batch.dims + 64) / options_.k + 1;
  parallel_blocks(options_.k, block_for(steps), [&](size_t begin, size_t end) {
    for (size_t centre = begin; centre < end; ++centre) {
      const std::span<const uint32_t> members = clusters[centre];
      counts_[centre] += sign * members.size();
      for (size_t i = 0; i < members.size(); ++i) {
        if (i + 8 < members.size())
          prefetch(batch.bytes(row_of(members[i + 8])), batch.row_bytes());
        simd::add_row(batch, row_of(members[i]), sign, &sums_[centre * batch.dims]);
      }
    }
  });
}

void KMeans::accumulate(Rows batch, const Neighbours& nearest) {
  add_to_sums(batch, nearest.indices, 1);
  tally(batch, nearest);
}

void KMeans::tally(Rows batch, const Neighbours& nearest) {
  total_distance_ =
      std::transform_reduce(nearest.distances.begin(), nearest.distances.end(), total_distance_,
                            std::plus(), [](float distance) { return double{distance}; });
  points_ += batch.count;
  if (std::ranges::find(counts_, 0) != counts_.end()) remember_farthest(batch, nearest.distances);
}

void KMeans::remember_farthest(Rows batch, const std::vector<float>& distances) {
  const size_t old = farthest_.count();
  const size_t wanted = std::min<size_t>(kMostRefills, std::ranges::count(counts_, 0));
  const auto distance_of = [&](uint32_t i) {
    return i < old ? farthest_distances_[i] : distances[i - old];
  };
  std::vector<uint32_t> order = count_up(0, old + batch.count);
  std::erase_if(order, [&](uint32_t i) { return distance_of(i) == 0; });
  const size_t count = std::min(wanted, order.size());
  std::ranges::partial_sort(order, order.begin() + static_cast<ptrdiff_t>(count), {},
                            [&](uint32_t i) { return std::pair(-distance_of(i), i); });
  Matrix rows(Element::kFloat, count, batch.dims);
  std::vector<float> kept(count);
  for (size_t i = 0; i < count; ++i) {
    kept[i] = distance_of(order[i]);
    if (order[i] < old) {
      farthest_.rows().copy_row(order[i], rows.floats(i));
    } else {
      batch.copy_row(order[i] - old, rows.floats(i));
    }
  }
  farthest_ = std::move(rows);
  farthest_distances_ = std::move(kept);
}

void KMeans::move_centres() {
  quantizer_.reset();
  const size_t dims = centres_->dims();
  std::atomic<bool> moved = moved_;
  parallel_blocks(options_.k, block_for(4 * dims), [&](size_t begin, size_t end) {
    std::vector<float> mean(dims);
    for (size_t centre = begin; centre < end; ++centre) {
      if (counts_[centre] == 0) continue;
      const double share = 1 / static_cast<double>(counts_[centre]);
      for (size_t i = 0; i < dims; ++i)
        mean[i] = static_cast<float>(sums_[centre * dims + i] * share);
      if (options_.spherical) scale_to_unit(mean.data(), dims);
      if (!moved && !std::equal(mean.begin(), mean.end(), centres_->floats(centre))) moved = true;
      std::ranges::copy(mean, centres_->floats(centre));
    }
  });
  moved_ = moved;
}

bool KMeans::finish_pass() {
  require(points_ > 0, "the pass had no points");
  move_centres();
  for (size_t centre = 0, used = 0; centre < options_.k && used < farthest_.count(); ++centre) {
    if (counts_[centre] > 0) continue;
    centres_->set_row(centre, farthest_.rows(), used++);
    moved_ = true;
  }
  const double objective = total_distance_ / static_cast<double>(points_);
  const double gain = std::abs(std::exchange(objective_, objective) - objective);
  const bool converged = !moved_ || gain < options_.tolerance * objective;
  if (previous_.empty()) clear_sums();
  if (options_.algorithm == Algorithm::kMiniBatch) {
    // Old points would weigh on the means for ever, so each pass starts from a small memory of
    // them.
    const size_t dims = centres_->dims();
    const auto weight = static_cast<size_t>(points_ / options_.k / 8);
    std::ranges::fill(counts_, weight);
    for (size_t i = 0; i < options_.k * dims; ++i)
      sums_[i] = double{centres_->floats(0)[i]} * static_cast<double>(weight);
  }
  ++passes_;
  total_distance_ = 0;
  points_ = 0;
  moved_ = false;
  farthest_ = Matrix();
  return converged;
}

Matrix cluster(Rows points, size_t k, size_t passes, uint64_t seed) {
  KMeans trainer({.k = k, .algorithm = Algorithm::kLloyd, .seed = seed});
  trainer.seed_from(points);
  for (size_t pass = 0; pass < passes; ++pass) {
    trainer.add(points);
    if (trainer.finish_pass()) break;
  }
  return Matrix::copy_of(trainer.centres());
}

}  // namespace vw
