// Times the main kernels on data in cache, beside loops that run this core at its limit.
// It prints one JSON object a line, for bench/speed/kernels.mts.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

#include "image/filters.h"
#include "runtime/buffer.h"
#include "runtime/random.h"
#include "simd/byte_products.h"
#include "simd/config.h"
#include "simd/dense.h"
#include "simd/flats.h"
#include "simd/gibbs.h"
#include "simd/linear.h"
#include "simd/scale_space.h"
#include "simd/signatures.h"
#include "simd/svm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "../bench/kernels.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

// Runs independent chains of `step` in registers, and returns how many lanes it has stepped.
template <class D, class Step>
HWY_INLINE double Chains(D d, const Step& step) {
  constexpr size_t kChains = HWY_MAX_BYTES > 32 || HWY_ARCH_ARM ? 20 : 12, kRounds = 20000;
  static volatile TFromD<D> source = 1;
  [[maybe_unused]] static volatile TFromD<D> sink;
  const auto operand = Set(d, source);
  Vec<D> chains[kChains];
  VW_EACH(i, kChains) chains[i] = Set(d, source);
  for (size_t round = 0; round < kRounds; ++round) {
    VW_EACH(i, kChains) {
      chains[i] = step(chains[i], operand);
      VW_KEEP_ONE_COPY(chains[i]);
    }
  }
  VW_EACH(i, kChains) sink = GetLane(chains[i]);
  return static_cast<double>(kChains * kRounds * Lanes(d));
}

template <class T>
double FusedPeak() {
  return Chains(ScalableTag<T>(), [](auto sum, auto x) HWY_ATTR { return MulAdd(x, x, sum); });
}

double LevelPeak() {
  return Chains(ScalableTag<uint16_t>(),
                [](auto sum, auto x) HWY_ATTR { return MulHigh(Add(sum, x), x); });
}

// By the instructions that the kernel uses: with saturation, two products are summed at a time.
double BytePeak(bool saturating) {
  constexpr ScalableTag<int32_t> d;
  constexpr ScalableTag<int16_t> d16;
  constexpr ScalableTag<uint8_t> du;
  constexpr ScalableTag<int8_t> di;
  if (saturating) {
    return 2 * Chains(d16, [&](auto sum, auto x) HWY_ATTR {
             return SatWidenMulPairwiseAdd(d16, BitCast(du, sum), BitCast(di, x));
           });
  }
  return 4 * Chains(d, [&](auto sum, auto x) HWY_ATTR {
           return SumOfMulQuadAccumulate(d, BitCast(du, x), BitCast(di, x), sum);
         });
}

double ReadPeak(const uint64_t* data, size_t count) {
  constexpr ScalableTag<uint64_t> d;
  [[maybe_unused]] static volatile uint64_t sink;
  auto sum = Zero(d);
  for (size_t i = 0; i < count; i += Lanes(d)) sum = Add(sum, Load(d, data + i));
  sink = ReduceSum(d, sum);
  return static_cast<double>(8 * count);
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {
namespace {

// The best rate of `work`, which returns how much it has done.
double rate_of(const std::function<double()>& work) {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (int round = 0; round < 7; ++round) {
    double done = 0;
    std::chrono::duration<double> took{};
    for (const auto start = Clock::now(); took.count() < 0.02; took = Clock::now() - start)
      done += work();
    best = std::max(best, done / took.count());
  }
  return best;
}

struct Peak {
  const char* unit;
  double rate;
};

void report(const char* kernel, Peak peak, double each_call, const std::function<void()>& call) {
  const double rate = rate_of([&] {
    for (int i = 0; i < 16; ++i) call();
    return 16 * each_call;
  });
  std::printf(R"({"kernel": "%s", "unit": "%s", "rate": %g, "peak": %g})"
              "\n",
              kernel, peak.unit, rate, peak.rate);
}

template <class T>
Buffer<T> filled(size_t count, uint64_t below) {
  Buffer<T> values(count);
  Random random(1);
  for (T& value : values) value = static_cast<T>((random.next() >> 20) % below);
  return values;
}

void time_byte_kernels() {
  const CodeLayout layout = code_layout();
  const Peak peak{"byte multiply-adds",
                  rate_of([&] { VW_DISPATCH(BytePeak, layout.is_pairwise); })};
  constexpr size_t kCentres = 960, kDims = 128;
  const auto codes = filled<int8_t>(kCentres * kDims, 60);
  const auto terms = filled<float>(kCentres * kCentreTerms, 100);
  const auto point = filled<uint8_t>(kDims, 256);
  const std::vector<CodedPoint> tile(layout.tile_rows, {point.data(), 1, 1, 0});
  Buffer<float> bounds(tile.size() * kCentres);
  std::vector<Least> least(tile.size());
  report("distance bounds: k-means, quantising, matching", peak,
         1.0 * tile.size() * kCentres * kDims, [&] {
           lower_bounds({codes.data(), terms.data(), kDims / 4, kCentres / layout.panel_width},
                        tile, false, bounds.data(), least.data());
         });
}

void time_level_kernels(Peak floats) {
  constexpr size_t kWidth = 1280, kStride = kWidth + 3 * kRowMargin / 2, kHeight = 96;
  auto image = filled<Level>(kStride * (kHeight + 3), 255 * kLevelsPerGrey);
  const Blur blur(2.0);
  std::vector<const Level*> rows;
  for (int k = 0; k < 2 * blur.radius() + 8; ++k) rows.push_back(&image[k * kStride]);
  std::vector<Level*> scratch, out;
  for (size_t k = 0; k < 8; ++k) {
    scratch.push_back(&image[(kHeight - 16 + k) * kStride]);
    out.push_back(&image[(kHeight - 8 + k) * kStride]);
  }
  const Peak levels{"16-bit multiplies", rate_of([] { VW_DISPATCH(LevelPeak); })};
  report("blur: SIFT's pyramid", levels, 2.0 * kWidth * out.size() * blur.weights().size(),
         [&] { blur_rows(rows.data(), blur.weights(), kWidth, scratch.data(), out); });

  const auto planes = filled<float>(8 * 5120, 100);
  std::vector<const float*> lines;
  for (size_t row = 0; row < 7; ++row) lines.push_back(&planes[row * 5120]);
  Buffer<float> sums(5120);
  report("filtered planes: dense SIFT", floats, 7 * 5120,
         [&] { sum_rows(lines, planes.data(), 5120, sums.data()); });
}

void time_float_kernels(Peak floats) {
  constexpr size_t kSide = 192;
  const auto a = filled<float>(kSide * kSide, 2);
  auto out = filled<float>(kSide * kSide, 1);
  report("matrix product: Fisher, PCA, RBF kernels", floats, kSide * kSide * kSide, [&] {
    multiply_add({a.data(), kSide}, {a.data(), kSide}, {kSide, kSide, kSide}, out.data(), kSide);
  });
  report("intersection kernel", floats, 32 * 32 * 1024, [&] {
    const FloatRows rows{a.data(), 32, 1024};
    add_additive_kernel(Additive::kIntersection, rows, rows, 1024, out.data(), kSide);
  });

  const std::vector<Batch> vectors(400);
  std::vector<Batch> products(96);
  const auto samples = filled<double>(96 * 400, 2);
  const Peak doubles{"double multiply-adds", rate_of([] { VW_DISPATCH(FusedPeak<double>); })};
  report("products with samples: NCSC", doubles, kBatch * 96 * 400,
         [&] { batch_products(vectors.data(), samples.data(), 96, 400, products.data()); });
}

// A draw needs three multiply-adds a topic. The rest of its time is the chain of choosing one.
void time_sampler(Peak floats) {
  constexpr size_t kDocuments = 16, kSites = 4000;
  const GibbsSettings settings{Prior::kLda, 50, 1000, 1, 0.01f, 1};
  const auto words = filled<int32_t>(kDocuments * kSites + 7, settings.words);
  auto topics = filled<Topic>(kDocuments * kSites, settings.topics);
  auto counts = filled<int32_t>(settings.words * settings.stride(), 1);
  auto totals = filled<int32_t>(settings.stride(), 1);
  std::vector<Sites> documents;
  for (size_t i = 0; i < topics.size(); ++i) {
    if (i % kSites == 0) documents.push_back({&words[i + 7], &topics[i], kSites, kSites});
    ++counts[words[i + 7] * settings.stride() + topics[i]];
    ++totals[topics[i]];
  }
  Random random(1);
  report("Gibbs sweep, 50 topics", floats, 3.0 * settings.topics * topics.size(),
         [&] { sweep_learning(settings, documents, counts.data(), totals.data(), random); });
}

// These two meet their data in main memory.
void time_streaming_kernels() {
  constexpr size_t kEntries = 1 << 25, kStep = 1 << 18;
  const auto memory = filled<uint64_t>(2 * kEntries + 32, ~uint64_t{0});
  const Peak reading{"bytes from memory",
                     rate_of([&] { VW_DISPATCH(ReadPeak, memory.data(), 2 * kEntries); })};
  auto scores = filled<float>(5000, 1);
  const auto postings = filled<uint16_t>(4 * kEntries + 64, 14000);
  std::vector<uint16_t> votes(14000);
  std::vector<ListPiece> pieces;
  for (uint32_t first = 0; first < kStep; first += kPiecePostings)
    pieces.push_back({first, kPiecePostings, 0x8234, 0});
  size_t at = 0;
  report("scan of the lists: search", reading, kStep * sizeof(Posting), [&] {
    at = (at + kStep) % (2 * kEntries);
    add_votes(pieces, reinterpret_cast<const Posting*>(postings.data()) + at, votes.data());
  });
  const auto samples = filled<float>(4 * kEntries, 2);
  report("dot product: linear SVM", reading, 4 * kStep, [&] {
    at = (at + kStep) % (4 * kEntries);
    for (size_t row = 0; row < kStep; row += 4096)
      scores[0] += dot(&samples[at + row], samples.data(), 4096);
  });
}

void time_all() {
  const Peak floats{"float multiply-adds", rate_of([] { VW_DISPATCH(FusedPeak<float>); })};
  time_byte_kernels();
  time_level_kernels(floats);
  time_float_kernels(floats);
  time_sampler(floats);
  time_streaming_kernels();
}

}  // namespace
}  // namespace vw::simd

int main() {
  vw::simd::time_all();
}
#endif
