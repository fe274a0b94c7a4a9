#include "learning/resemblance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learning/kernel.h"
#include "runtime/error.h"
#include "runtime/groups.h"

namespace vw {
namespace {

// A larger class is taken in runs of neighbouring samples, which is where retakes usually lie.
constexpr size_t kLongestRun = 2048;
// Near-copies lie so many standard deviations above the class's median cosine.
constexpr float kDeviations = 3;
constexpr float kDeviationsPerMedianError = 1.48f;

std::vector<float> inverse_norms(const Kernel& kernel) {
  std::vector<float> values = kernel.diagonal();
  for (float& value : values) value = value > 0 ? 1 / std::sqrt(value) : 0;
  return values;
}

float median(std::vector<float>& values) {
  const auto middle = values.begin() + static_cast<ptrdiff_t>((values.size() - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

struct Pair {
  float cosine;
  uint32_t a, b;
};

// The closest first.
std::vector<Pair> outstanding_pairs(const Samples& samples) {
  const Kernel kernel(KernelKind::kLinear, 0, samples);
  const Matrix gram = kernel.gram();
  const std::vector<float> scales = inverse_norms(kernel);
  std::vector<Pair> pairs;
  std::vector<float> values;
  for (uint32_t a = 0; a < samples.count(); ++a) {
    for (uint32_t b = 0; b < a; ++b) {
      values.push_back(gram.floats(a)[b] * scales[a] * scales[b]);
      require(std::isfinite(values.back()), "the samples are too large to compare");
      pairs.push_back({values.back(), a, b});
    }
  }
  const float usual = median(values);
  for (float& value : values) value = std::abs(value - usual);
  const float least = usual + kDeviations * kDeviationsPerMedianError * median(values);
  std::erase_if(pairs, [&](const Pair& pair) { return pair.cosine <= least; });
  std::ranges::stable_sort(pairs, std::greater{}, &Pair::cosine);
  return pairs;
}

void group_run(const Samples& samples, std::span<const uint32_t> run, std::span<int32_t> groups) {
  std::vector<uint32_t> first(run.size()), sizes(run.size(), 1);
  std::iota(first.begin(), first.end(), 0);
  for (const Pair& pair : outstanding_pairs(samples.gather(run))) {
    const auto [kept, merged] = std::minmax({first[pair.a], first[pair.b]});
    if (kept == merged || sizes[kept] + sizes[merged] > divide_up(run.size(), 2)) continue;
    sizes[kept] += sizes[merged];
    std::ranges::replace(first, merged, kept);
  }
  for (size_t i = 0; i < run.size(); ++i) groups[run[i]] = static_cast<int32_t>(run[first[i]]);
}

}  // namespace

std::vector<int32_t> group_near_copies(const Samples& samples, std::span<const int32_t> labels,
                                       size_t classes) {
  const auto is_class = [&](int32_t label) { return static_cast<size_t>(label) < classes; };
  require(labels.size() == samples.count() && classes < size_t{1} << 24 &&
              std::ranges::all_of(labels, is_class),
          "each sample needs one of the classes");
  std::vector<int32_t> groups(labels.size());
  std::iota(groups.begin(), groups.end(), 0);
  const Groups members(labels, classes);
  for (size_t label = 0; label < classes; ++label) {
    const std::span<const uint32_t> own = members[label];
    for (size_t begin = 0; begin + 1 < own.size(); begin += kLongestRun)
      group_run(samples, own.subspan(begin, std::min(kLongestRun, own.size() - begin)), groups);
  }
  return groups;
}

std::vector<float> highest_cosines(const Samples& samples, const Samples& queries,
                                   std::span<const int32_t> groups) {
  const size_t count = samples.count();
  require(queries.dims() == samples.dims(), "the vectors are not as wide as the model's");
  require(groups.empty() || (groups.size() == count && queries.count() == count),
          "each sample needs its group");
  const Kernel kernel(KernelKind::kLinear, 0, samples);
  const std::vector<float> scales = inverse_norms(kernel);
  const std::vector<float> own = inverse_norms(Kernel(KernelKind::kLinear, 0, queries));
  std::vector<float> highest(queries.count(), -1);
  parallel_blocks(queries.count(), 48, [&](size_t begin, size_t end) {
    constexpr size_t kAtOnce = 256;
    std::vector<float> products((end - begin) * kAtOnce);
    for (size_t first = 0; first < count; first += kAtOnce) {
      checkpoint();
      const size_t last = std::min(count, first + kAtOnce);
      kernel.evaluate(queries, begin, end, first, last, products.data(), kAtOnce);
      for (size_t i = begin; i < end; ++i) {
        for (size_t j = first; j < last; ++j) {
          if (!groups.empty() && groups[i] == groups[j]) continue;
          const float product = products[(i - begin) * kAtOnce + j - first];
          highest[i] = std::max(highest[i], product * own[i] * scales[j]);
        }
      }
    }
  });
  return highest;
}

}  // namespace vw
