#include "simd/few_centres.h"

#include <algorithm>
#include <limits>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/few_centres.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {

constexpr ScalableTag<float> d;
constexpr size_t kLanes = MaxLanes(d);
constexpr size_t kPoints = 8;
// Longer sums would lose digits, and a tile of points would leave the first-level cache.
constexpr size_t kMostDims = 1024;

bool AreFew(size_t centres, size_t dims) {
  return dims <= kMostDims && divide_up(centres, kLanes) * (dims + 6) <= dims + 200;
}

// Apart from its caller, so that the sums keep their registers.
HWY_NOINLINE void MeasureTile(const float* const* points, Rows by_dimension, size_t first,
                              Floats* out) {
  Floats sums[kPoints];
  VW_EACH(p, kPoints) sums[p] = Zero(d);
  const float* column = by_dimension.floats(0) + first;
  for (size_t i = 0; i < by_dimension.count; ++i, column += by_dimension.dims) {
    const Floats values = LoadU(d, column);
    VW_EACH(p, kPoints) {
      const Floats gap = Sub(values, Set(d, points[p][i]));
      sums[p] = MulAdd(gap, gap, sums[p]);
      VW_KEEP_ONE_COPY(sums[p]);
    }
  }
  VW_EACH(p, kPoints) out[p] = sums[p];
}

void NearestOfFew(Rows points, Rows by_dimension, size_t centres, int32_t* indices,
                  float* distances) {
  HWY_ALIGN float widened[kPoints][kMostDims + kLanes];
  for (size_t first = 0; first < points.count; first += kPoints) {
    const float* rows[kPoints];
    Floats least[kPoints], where[kPoints];
    VW_EACH(p, kPoints) {
      const size_t row = std::min(first + p, points.count - 1);
      for (size_t i = 0; points.is_bytes() && i < points.dims; i += kLanes)
        Store(LoadFloats(points.bytes(row) + i, points.dims - i), d, widened[p] + i);
      rows[p] = points.is_bytes() ? widened[p] : points.floats(row);
      if (row + 2 * kPoints < points.count)
        prefetch(points.bytes(row + 2 * kPoints), points.row_bytes());
      least[p] = Set(d, std::numeric_limits<float>::infinity());
      where[p] = Zero(d);
    }
    for (size_t centre = 0; centre < centres; centre += kLanes) {
      Floats sums[kPoints];
      MeasureTile(rows, by_dimension, centre, sums);
      const Floats numbers = Iota(d, static_cast<float>(centre));
      VW_EACH(p, kPoints) {
        where[p] = IfThenElse(Lt(sums[p], least[p]), numbers, where[p]);
        least[p] = Min(sums[p], least[p]);
      }
    }
    VW_EACH(p, kPoints) {
      const size_t row = std::min(first + p, points.count - 1);
      const Floats best = MinOfLanes(d, least[p]);
      const Floats last = Set(d, static_cast<float>(centres - 1));
      indices[row] =
          static_cast<int32_t>(ReduceMin(d, IfThenElse(Eq(least[p], best), where[p], last)));
      distances[row] = GetLane(best);
    }
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

bool are_few(size_t centres, size_t dims) {
  VW_DISPATCH(AreFew, centres, dims);
}

void nearest_of_few(Rows points, Rows by_dimension, size_t centres, int32_t* indices,
                    float* distances) {
  VW_DISPATCH(NearestOfFew, points, by_dimension, centres, indices, distances);
}

}  // namespace vw::simd
#endif
