#include "matching/geometry/ransac.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "runtime/parallel.h"
#include "runtime/random.h"

namespace vw::geometry {
namespace {

constexpr double kRiskOfMissing = 1e-4;
// The samples over which the best-ranked pairs widen to the whole pool.
constexpr size_t kWideningSamples = 256;
// A sample's noise hides how good its fit can become, so one that comes near the best is improved.
constexpr float kPromisingShare = 0.9f;

void draw(std::span<const uint32_t> pool, Random& random, std::span<uint32_t> sample) {
  for (size_t i = 0; i < sample.size();) {
    sample[i] = pool[random.below(pool.size())];
    if (!std::ranges::contains(sample.first(i), sample[i])) ++i;
  }
}

// Gives 0 as soon as the pairs so far lie three deviations short of `wanted` (Capel 2005).
float score_unless_hopeless(const Estimator& estimator, const Matrix3& model, float wanted) {
  const size_t count = estimator.pairs.size();
  const simd::Coefficients floats = to_floats(model);
  float score = 0;
  for (size_t begin = 0, end = 0; begin < count; begin = end) {
    end = std::min(count, 2 * begin + 4 * simd::kPairPadding);
    score += simd::tally_errors(estimator.relation, floats, estimator.pairs.arrays(begin, end),
                                estimator.tolerance * estimator.tolerance)
                 .score;
    const float due = wanted * static_cast<float>(end) / static_cast<float>(count);
    if (score < due - 3 * std::sqrt(due)) return 0;
  }
  return score;
}

// How many samples it takes to be nearly sure of one that holds only inliers.
double samples_needed(const Subset& inliers, const Subset& pool, size_t sample_size) {
  Subset shared;
  std::ranges::set_intersection(inliers, pool, std::back_inserter(shared));
  double clean = 1;
  for (size_t i = 0; i < sample_size; ++i)
    clean *= std::max(0.0, static_cast<double>(shared.size()) - i) / (pool.size() - i);
  return std::log(kRiskOfMissing) / std::log1p(-std::clamp(clean, 1e-12, 1 - 1e-12));
}

}  // namespace

// Early on, every second sample is of the best-ranked pairs (Chum and Matas 2005). Only the others
// count toward stopping, so a misleading order costs time and nothing else.
Fit ransac(const Estimator& estimator, const Subset& pool, const Effort& effort) {
  const size_t size = estimator.sample_size;
  Fit best;
  if (pool.size() < size) return best;
  std::vector<uint32_t> ranked = pool, sample(size);
  std::ranges::sort(ranked, {}, [&](uint32_t i) { return estimator.pairs.rank(i); });
  Random random(effort.seed, size);
  std::vector<Matrix3> models;
  float best_rough = 0;
  size_t near_misses = 0;
  double needed = static_cast<double>(effort.most_samples);

  for (size_t drawn = 0, fair = 0; drawn < effort.most_samples; ++drawn) {
    if (drawn >= effort.least_samples && static_cast<double>(fair) >= needed) break;
    if (drawn % 64 == 63) checkpoint();
    size_t width = pool.size();
    if (drawn % 2 == 0 && drawn < kWideningSamples) {
      width = std::min(width, 2 * size + drawn / 2 +
                                  width * drawn * drawn / (kWideningSamples * kWideningSamples));
    }
    fair += width == pool.size();
    draw(std::span(ranked).first(width), random, sample);
    models.clear();
    estimator.solve(sample, models);
    for (const Matrix3& model : models) {
      const float wanted = best_rough * (near_misses < 4 ? kPromisingShare : 1);
      const float rough = score_unless_hopeless(estimator, model, wanted);
      if (!(rough > wanted)) continue;
      near_misses += rough <= best_rough;
      best_rough = std::max(best_rough, rough);
      Fit improved = estimator.improve(model);
      if (!(improved.score > best.score)) continue;
      best = std::move(improved);
      needed = samples_needed(best.inliers, pool, size);
    }
  }
  return best;
}

// Chernoff's bound on the binomial tail, times the number of samples that there are.
bool is_beyond_chance(size_t witnesses, size_t count, size_t sample_size, double chance) {
  if (witnesses <= sample_size) return false;
  const auto rest = static_cast<double>(count - sample_size);
  const double share = static_cast<double>(witnesses - sample_size) / rest;
  if (share <= chance) return false;
  double surprise = rest * share * std::log(share / chance);
  if (share < 1) surprise += rest * (1 - share) * std::log((1 - share) / (1 - chance));
  for (size_t i = 0; i < sample_size; ++i)
    surprise -= std::log(static_cast<double>(count - i) / static_cast<double>(i + 1));
  return surprise > 0;
}

}  // namespace vw::geometry
