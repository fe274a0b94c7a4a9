#include "subspace/class_flats.h"

#include <algorithm>

#include "common/parallel.h"
#include "common/vectors.h"
#include "vocabulary/exact_search.h"

namespace vw {
namespace {

// With more samples than this, products are computed when they are needed.
constexpr size_t kMostForGram = 1024;

}  // namespace

double subset_count(size_t samples, size_t kappa) {
  double count = 1;
  for (size_t i = 0; kappa < samples && i < std::min(kappa, samples - kappa); ++i) count *= static_cast<double>(samples - i) / static_cast<double>(i + 1);
  return count;
}

ClassFlats::ClassFlats(Rows samples, const FlatOptions& options) : samples_(samples), options_(options) {
  const size_t count = samples.count;
  const bool all = options.kappa >= count;
  options_.exact = options.exact && !all && options.kappa > 1;
  if (count == 0) return;
  if (options_.exact || (count <= kMostForGram && options.kappa > 1)) {
    gram_.resize(count * count);
    for (size_t i = 0; i < count; ++i) {
      checkpoint();
      simd::precise_products(samples.floats(i), samples, &gram_[i * count]);
    }
  }
  if (options_.exact) return;

  const auto product = [&](uint32_t i, uint32_t j) {
    if (!gram_.empty()) return gram_[i * count + j];
    double value;
    simd::precise_products(samples.floats(i), samples.slice(j, j + 1), &value);
    return value;
  };
  const auto add_flat = [&](uint32_t base, const auto& others) {
    checkpoint();
    Nested nested{Flat(base, product), {0}};
    for (const auto other : others) {
      if (static_cast<uint32_t>(other) == base || (!all && nested.ranks.size() == options.kappa)) continue;
      if (nested.flat.rank() < samples.dims) nested.flat.extend(static_cast<uint32_t>(other), product);
      nested.ranks.push_back(static_cast<uint32_t>(nested.flat.rank()));
    }
    flats_.push_back(std::move(nested));
  };
  if (all) {
    add_flat(options.affine ? 0 : Flat::kOrigin, count_up(0, count));
  } else {
    const Neighbours mates = ExactSearch(samples).find(samples, options.kappa);
    for (uint32_t i = 0; i < count; ++i) add_flat(i, std::span(mates.indices).subspan(i * mates.k, mates.k));
  }
  gram_ = {};
}

// Tries every way of adding `left` more of the samples from `next` on.
void ClassFlats::search(Flat& flat, size_t next, size_t left, double distance, Flat::Point point, double* coordinates, double& best) const {
  best = std::min(best, distance);
  const auto product = [&](uint32_t i, uint32_t j) { return gram_[i * samples_.count + j]; };
  for (size_t sample = next; left > 0 && sample + left <= samples_.count; ++sample) {
    const size_t rank = flat.rank();
    const bool grown = flat.extend(static_cast<uint32_t>(sample), product);
    const double along = coordinates[rank] = grown ? flat.project(rank, point, coordinates) : 0;
    search(flat, sample + 1, left - 1, distance - along * along, point, coordinates, best);
    if (grown) flat.retract();
  }
}

void ClassFlats::measure(Flat::Point point, std::span<double> out) const {
  std::ranges::fill(out, HUGE_VAL);
  thread_local std::vector<double> coordinates, distances;
  coordinates.resize(std::min(options_.kappa, samples_.count) + 1);
  distances.resize(coordinates.size());
  for (uint32_t base = 0; options_.exact && base + options_.kappa <= samples_.count; ++base) {
    checkpoint();
    Flat flat(base, [&](uint32_t i, uint32_t j) { return gram_[i * samples_.count + j]; });
    search(flat, base + 1, options_.kappa - 1, flat.squared_distance_to_base(point), point, coordinates.data(), out.back());
  }
  for (const auto& [flat, ranks] : flats_) {
    distances[0] = flat.squared_distance_to_base(point);
    for (size_t i = 0; i < flat.rank(); ++i) {
      coordinates[i] = flat.project(i, point, coordinates.data());
      distances[i + 1] = distances[i] - coordinates[i] * coordinates[i];
    }
    for (size_t i = 0; i + 1 < out.size(); ++i) out[i] = std::min(out[i], distances[ranks[std::min(i, ranks.size() - 1)]]);
    out.back() = std::min(out.back(), distances[flat.rank()]);
  }
  // What is left of a distance of zero is rounding, which must not decide between classes.
  for (double& distance : out) distance = distance > 1e-11 * point.square ? distance : 0;
}

}  // namespace vw
