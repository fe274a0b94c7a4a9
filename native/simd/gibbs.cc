#include "simd/gibbs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "runtime/buffer.h"
#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/gibbs.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<float> d;
constexpr ScalableTag<int32_t> di;
constexpr size_t kLanes = MaxLanes(d);
using V = Vec<decltype(d)>;

// One draw is a long chain of dependent steps. So sites of several documents are drawn side by
// side, and then settled in turn; a draw that an earlier one has outdated is made again. That is
// still an exact Gibbs sampler, which visits the sites in another order.
constexpr size_t kSlots = 8;
// Inference has one document. From this length on it fills all slots with parts of it, whose
// counts then lack seven more sites than they should.
constexpr size_t kSharedFrom = 1024;

HWY_INLINE V RunningSums(V v) {
  v = Add(v, ShiftLeftLanes<1>(d, v));
  v = Add(v, ShiftLeftLanes<2>(d, v));
#if HWY_MAX_BYTES > 16
  const V blocks = SlideUpBlocks<1>(d, Broadcast<3>(v));
  v = Add(v, blocks);
#if HWY_MAX_BYTES > 32
  v = Add(v, SlideUpBlocks<2>(d, Broadcast<3>(v)));
#endif
#endif
  return v;
}

// A document that is being swept, with its current site taken out of its counts.
struct Slot {
  const int32_t* word;
  Topic* topic;
  size_t index, end, count, column, columns;
  float* own_counts;
  float* field;  // exp(σ m) for each topic, and a spare place for neighbours that do not exist.
  float* partial;
  size_t neighbours[4];
  const float* prior;
  float offset;
  float chance;  // In [0, 1), for the rejection step.
  size_t drawn;
};

// kVectors is how many the topics fill, or 0 if that is known only at run time.
template <bool kLearn, bool kGrid, size_t kVectors>
class Sweeper {
 public:
  Sweeper(const GibbsSettings& settings, int32_t* counts, int32_t* totals, const float* phi,
          Random& random)
      : settings_(settings),
        stride_(settings.stride()),
        boost_(std::exp(settings.sigma)),
        smoothing_(settings.beta * static_cast<float>(settings.words)),
        counts_(counts),
        totals_(totals),
        phi_(phi),
        source_(random),
        random_(random),
        storage_((1 + 3 * kSlots) * (stride_ + 16)),
        floors_(stride_) {
    std::ranges::fill(storage_, 0.0f);
    for (size_t topic = 0; kLearn && topic < settings.topics; ++topic) reset_floor(topic);
  }

  HWY_NOINLINE void sweep(std::span<const Sites> documents) {
    Slot slots[kSlots];
    for (size_t i = 0; i < kSlots; ++i) {
      slots[i].own_counts = row(1 + 3 * i);
      slots[i].field = row(2 + 3 * i);
      slots[i].partial = row(3 + 3 * i);
    }
    size_t active = 0;
    if (!kLearn && documents.size() == 1 && documents[0].count >= kSharedFrom) {
      const Sites sites = std::exchange(documents, {}).front();
      count_topics(sites, slots[0].own_counts);
      for (; active < kSlots; ++active) {
        slots[active].own_counts = slots[0].own_counts;
        begin(slots[active], sites, sites.count * active / kSlots,
              sites.count * (active + 1) / kSlots);
      }
    }
    while (active < kSlots && begin_next(slots[active], documents)) ++active;

    while (active > 0) {
      for (size_t i = 0; i < active; ++i) weigh(slots[i]);
      for (size_t i = 0; i < active; ++i) pick_lane(slots[i]);
      for (size_t i = 0; i < active; ++i) pick_topic(slots[i]);
      outdated_ = false;
      uint64_t touched[16] =
          {};  // A bit for each word so far; a chance collision only costs a draw.
      bool ended = false;
      for (size_t i = 0; i < active; ++i) {
        Slot& slot = slots[i];
        if constexpr (kLearn) settle(slot, touched);
        *slot.topic = static_cast<Topic>(slot.drawn);
        ++slot.own_counts[slot.drawn];
        ended |= !advance(slot);
      }
      for (size_t i = 0; ended && i < active; ++i) {
        if (slots[i].index == slots[i].end && !begin_next(slots[i], documents))
          std::swap(slots[i--], slots[--active]);
      }
    }
    source_ = random_;
  }

 private:
  float* row(size_t index) { return storage_.data() + index * (stride_ + 16); }

  // Draws divide by a floor a little under each topic's total, which seldom has to change, and a
  // rejection step makes up the difference exactly.
  void reset_floor(size_t topic) {
    floors_[topic] = totals_[topic] - totals_[topic] / 512;
    row(0)[topic] = 1 / (static_cast<float>(floors_[topic]) + smoothing_);
    outdated_ = true;
  }

  void count_topics(const Sites& sites, float* counts) const {
    std::fill_n(counts, stride_, 0.0f);
    for (size_t i = 0; i < sites.count; ++i) ++counts[sites.topics[i]];
  }

  void begin(Slot& slot, const Sites& sites, size_t first, size_t end) {
    slot = {sites.words + first,
            sites.topics + first,
            first,
            end,
            sites.count,
            first % sites.columns,
            sites.columns,
            slot.own_counts,
            slot.field,
            slot.partial,
            {},
            slot.own_counts,
            settings_.alpha,
            0,
            0};
    std::fill_n(slot.field, stride_ + 1, 1.0f);
    prepare(slot);
  }

  bool begin_next(Slot& slot, std::span<const Sites>& documents) {
    while (!documents.empty() && documents.front().count == 0) documents = documents.subspan(1);
    if (documents.empty()) return false;
    count_topics(documents.front(), slot.own_counts);
    begin(slot, documents.front(), 0, documents.front().count);
    documents = documents.subspan(1);
    return true;
  }

  HWY_INLINE bool advance(Slot& slot) {
    if constexpr (kGrid) {
      for (const size_t topic : slot.neighbours) slot.field[topic] = 1;
      slot.column = slot.column + 1 == slot.columns ? 0 : slot.column + 1;
    }
    if (++slot.index == slot.end) return false;
    ++slot.word;
    ++slot.topic;
    prepare(slot);
    return true;
  }

  HWY_INLINE void prepare(Slot& slot) {
    const size_t own = *slot.topic;
    --slot.own_counts[own];
    if constexpr (kGrid) {
      const size_t around[4] = {
          slot.column > 0 ? slot.topic[-1] : stride_,
          slot.column + 1 < slot.columns ? slot.topic[1] : stride_,
          slot.index >= slot.columns ? *(slot.topic - slot.columns) : stride_,
          slot.index + slot.columns < slot.count ? slot.topic[slot.columns] : stride_};
      size_t local = settings_.prior == Prior::kMrf;
      VW_EACH(i, 4) {
        slot.field[slot.neighbours[i] = around[i]] *= boost_;
        local |= around[i] == own;
      }
      // Indexing keeps this choice, which cannot be predicted, from becoming a branch.
      const float* priors[2] = {slot.own_counts, slot.field};
      const float offsets[2] = {settings_.alpha, 0};
      slot.prior = priors[local];
      slot.offset = offsets[local];
    }
  }

  size_t vectors() const { return kVectors > 0 ? kVectors : divide_up(settings_.topics, kLanes); }

  // A draw takes three steps, each made for all slots before the next so that their latencies
  // overlap. This one sums the topics' weights down each lane.
  HWY_INLINE void weigh(const Slot& slot) {
    const size_t start = static_cast<size_t>(*slot.word) * stride_;
    const auto own = Set(di, *slot.topic);
    const V offset = Set(d, slot.offset);
    const V beta = Set(d, settings_.beta);
    const float* HWY_RESTRICT priors = slot.prior;
    const float* HWY_RESTRICT inverses = storage_.data();
    const int32_t* HWY_RESTRICT counts = counts_;
    float* HWY_RESTRICT partial = slot.partial;
    V sums = Zero(d);
    for (size_t at = 0; at < vectors() * kLanes; at += kLanes) {
      V prior = Add(Load(d, priors + at), offset);
      V weight;
      if constexpr (kLearn) {
        const auto count = Load(di, counts + start + at);
        weight =
            Add(ConvertTo(d, MaskedSubOr(count, Eq(Iota(di, at), own), count, Set(di, 1))), beta);
        prior = Mul(prior, Load(d, inverses + at));
      } else {
        weight = Load(d, phi_ + start + at);
      }
      sums = MulAdd(weight, prior, sums);
      Store(sums, d, partial + at);
    }
  }

  // Draws a lane, and leaves what remains of the random number in place of the lanes' totals.
  HWY_INLINE void pick_lane(Slot& slot) {
    float* last = slot.partial + (vectors() - 1) * kLanes;
    const uint64_t bits = random_.next();
    slot.chance = static_cast<float>(static_cast<int32_t>(bits & 0xffffff)) * 0x1p-24f;
    const V sums = Load(d, last);
    const V running = RunningSums(sums);
    // The share is below 1, so the last lane's running sum always exceeds the target.
    const V share = Set(d, static_cast<float>(static_cast<int32_t>(bits >> 41)) * 0x1p-23f);
    const V target = Mul(BroadcastLane<kLanes - 1>(running), share);
    slot.drawn = CountTrue(d, Le(running, target)) % kLanes;
    Store(Sub(target, Sub(running, sums)), d, last);
  }

  HWY_INLINE void pick_topic(Slot& slot) {
    const float* lane = slot.partial + slot.drawn;
    const float rest = lane[(vectors() - 1) * kLanes];
    size_t passed = 0;
    // Sums are not negative, so they compare as integers, which the compiler keeps from branching
    // on.
    for (size_t v = 0; v + 1 < vectors(); ++v) {
      passed += static_cast<uint64_t>(int64_t{std::bit_cast<int32_t>(lane[v * kLanes])} -
                                      std::bit_cast<int32_t>(rest) - 1) >>
                63;
    }
    slot.drawn += passed * kLanes;
    // Rounding can land in the padding, once in millions of draws.
    if (HWY_UNLIKELY(slot.drawn >= settings_.topics)) slot.drawn = *slot.topic;
  }

  HWY_INLINE void settle(Slot& slot, uint64_t* touched) {
    const size_t old = *slot.topic;
    const auto word = static_cast<size_t>(*slot.word);
    if (HWY_UNLIKELY(--totals_[old] < floors_[old])) reset_floor(old);
    uint64_t& marks = touched[word / 64 % 16];
    if (HWY_UNLIKELY(outdated_ || (marks >> word % 64 & 1) != 0)) draw_again(slot);
    // A floor is within 1/128 of its total, so most draws are accepted unseen.
    while (HWY_UNLIKELY(slot.chance > 0.99f) &&
           slot.chance * (static_cast<float>(totals_[slot.drawn]) + smoothing_) >=
               static_cast<float>(floors_[slot.drawn]) + smoothing_) {
      draw_again(slot);
    }
    const size_t topic = slot.drawn;
    --counts_[word * stride_ + old];
    ++counts_[word * stride_ + topic];
    marks |= uint64_t{1} << word % 64;
    if (HWY_UNLIKELY(++totals_[topic] - floors_[topic] > floors_[topic] >> 7)) reset_floor(topic);
  }

  HWY_NOINLINE void draw_again(Slot& slot) {
    weigh(slot);
    pick_lane(slot);
    pick_topic(slot);
  }

  const GibbsSettings settings_;
  const size_t stride_;
  const float boost_;
  const float smoothing_;
  int32_t* const counts_;
  int32_t* const totals_;
  const float* const phi_;
  Random& source_;
  Random random_;
  Buffer<float> storage_;  // Rows: the inverse floors, and three for each slot.
  std::vector<int32_t> floors_;
  bool outdated_ = false;
};

template <bool kLearn, bool kGrid>
void SweepAtWidth(const GibbsSettings& settings, std::span<const Sites> documents, int32_t* counts,
                  int32_t* totals, const float* phi, Random& random) {
  // The usual 50 topics get code of their own.
  constexpr size_t kUsual = (50 + kLanes - 1) / kLanes;
  if (divide_up(settings.topics, kLanes) == kUsual)
    return Sweeper<kLearn, kGrid, kUsual>(settings, counts, totals, phi, random).sweep(documents);
  Sweeper<kLearn, kGrid, 0>(settings, counts, totals, phi, random).sweep(documents);
}

template <bool kLearn>
void Sweep(const GibbsSettings& settings, std::span<const Sites> documents, int32_t* counts,
           int32_t* totals, const float* phi, Random& random) {
  (settings.prior == Prior::kLda
       ? SweepAtWidth<kLearn, false>
       : SweepAtWidth<kLearn, true>)(settings, documents, counts, totals, phi, random);
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

void sweep_learning(const GibbsSettings& settings, std::span<const Sites> documents,
                    int32_t* counts, int32_t* totals, Random& random) {
  VW_DISPATCH(Sweep<true>, settings, documents, counts, totals, nullptr, random);
}

void sweep_inferring(const GibbsSettings& settings, std::span<const Sites> documents,
                     const float* phi, Random& random) {
  VW_DISPATCH(Sweep<false>, settings, documents, nullptr, nullptr, phi, random);
}

}  // namespace vw::simd
#endif
