#include "subspace/class_flats.h"

#include <algorithm>

#include "algebra/vectors.h"
#include "runtime/parallel.h"
#include "runtime/per_thread.h"
#include "vocabulary/exact_search.h"

namespace vw {
namespace {

// With more samples than this, products are computed when they are needed.
constexpr size_t kMostForGram = 1024;

}  // namespace

double subset_count(size_t samples, size_t kappa) {
  double count = 1;
  for (size_t i = 0; kappa < samples && i < std::min(kappa, samples - kappa); ++i)
    count *= static_cast<double>(samples - i) / static_cast<double>(i + 1);
  return count;
}

ClassFlats::ClassFlats(Rows samples, const FlatOptions& options)
    : count_(samples.count),
      dims_(samples.dims),
      samples_(samples.floats(0), samples.floats(samples.count)),
      options_(options) {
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
      if (static_cast<uint32_t>(other) == base || (!all && nested.ranks.size() == options.kappa))
        continue;
      if (nested.flat.rank() < samples.dims)
        nested.flat.extend(static_cast<uint32_t>(other), product);
      nested.ranks.push_back(static_cast<uint32_t>(nested.flat.rank()));
    }
    flats_.push_back(std::move(nested));
  };
  if (all) {
    add_flat(options.affine ? 0 : Flat::kOrigin, count_up(0, count));
  } else {
    const Neighbours mates = ExactSearch(samples).find(samples, options.kappa);
    for (uint32_t i = 0; i < count; ++i)
      add_flat(i, std::span(mates.indices).subspan(i * mates.k, mates.k));
  }
  gram_ = {};
}

// Visits the flat with every choice of `left` more of the samples from `next` on.
template <class Visit>
void ClassFlats::each_subset(Flat& flat, size_t next, size_t left, const Visit& visit) const {
  if (left == 0) return visit(flat);
  const auto product = [&](uint32_t i, uint32_t j) { return gram_[i * count_ + j]; };
  for (size_t sample = next; sample + left <= count_; ++sample) {
    const bool grown = flat.extend(static_cast<uint32_t>(sample), product);
    each_subset(flat, sample + 1, left - 1, visit);
    if (grown) flat.retract();
  }
}

void ClassFlats::measure(const simd::Batch* vectors, const simd::Batch& squares,
                         std::span<simd::Batch> out) const {
  for (simd::Batch& distances : out) distances.fill(HUGE_VAL);
  thread_local auto& products = per_thread<Buffer<simd::Batch>>();
  thread_local auto& coordinates = per_thread<Buffer<simd::Batch>>();
  products.reset(count_);
  coordinates.reset(std::min(options_.kappa, count_));
  simd::batch_products(vectors, samples_.data(), count_, dims_, products.data());

  std::vector<uint32_t> wanted(out.size());
  const auto visit = [&](const Flat& flat) {
    wanted.back() = static_cast<uint32_t>(flat.rank());
    simd::lower_to_flat(flat.parts(products.data()), products.data(), squares, wanted,
                        coordinates.data(), out.data());
  };
  for (uint32_t base = 0; options_.exact && base + options_.kappa <= count_; ++base) {
    checkpoint();
    Flat flat(base, [&](uint32_t i, uint32_t j) { return gram_[i * count_ + j]; });
    each_subset(flat, base + 1, options_.kappa - 1, visit);
  }
  for (const auto& [flat, ranks] : flats_) {
    for (size_t i = 0; i < out.size(); ++i) wanted[i] = ranks[std::min(i, ranks.size() - 1)];
    visit(flat);
  }
  // What is left of a distance of zero is rounding, which must not decide between classes.
  for (simd::Batch& distances : out) {
    std::ranges::transform(distances, squares, distances.begin(), [](double value, double square) {
      return value > 1e-11 * square ? value : 0;
    });
  }
}

}  // namespace vw
