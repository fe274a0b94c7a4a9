#include "simd/flats.h"

#include <algorithm>

#include "simd/config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/flats.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace vw::simd::HWY_NAMESPACE {
using namespace hwy::HWY_NAMESPACE;

constexpr ScalableTag<double> d;
constexpr size_t kLanes = MaxLanes(d);
using V = Vec<decltype(d)>;

void BatchProducts(const Batch* vectors, const double* samples, size_t count, size_t dims,
                   Batch* products) {
  constexpr size_t kRows = HWY_REGISTERS >= 32 ? 8 : 4;
  for (size_t first = 0; first < count; first += kRows) {
    const double* rows[kRows];
    VW_EACH(r, kRows) rows[r] = samples + std::min(first + r, count - 1) * dims;
    for (size_t lane = 0; lane < kBatch; lane += 2 * kLanes) {
      V sums[kRows][2];
      VW_EACH(r, kRows) VW_EACH(v, 2) sums[r][v] = Zero(d);
      for (size_t i = 0; i < dims; ++i) {
        VW_EACH(r, kRows)
        VW_EACH(v, 2)
        sums[r][v] =
            MulAdd(Set(d, rows[r][i]), Load(d, &vectors[i][lane + v * kLanes]), sums[r][v]);
      }
      VW_EACH(r, kRows)
      VW_EACH(v, 2)
      Store(sums[r][v], d, &products[std::min(first + r, count - 1)][lane + v * kLanes]);
    }
  }
}

void LowerToFlat(const FlatParts& flat, const Batch* products, const Batch& squares,
                 std::span<const uint32_t> ranks, Batch* coordinates, Batch* least) {
  constexpr size_t kVectors = kBatch / kLanes;
  V distances[kVectors];
  VW_EACH(v, kVectors) {
    distances[v] = NegMulAdd(Set(d, 2.0), Load(d, &(*flat.with_base)[v * kLanes]),
                             Add(Load(d, &squares[v * kLanes]), Set(d, flat.base_square)));
  }
  const double* row = flat.factor;
  size_t done = 0;
  for (const size_t rank : ranks) {
    for (; done < rank; row += ++done) {
      V values[kVectors];
      VW_EACH(v, kVectors) {
        values[v] = Sub(Load(d, &products[flat.members[done]][v * kLanes]),
                        Add(Load(d, &(*flat.with_base)[v * kLanes]), Set(d, flat.shifts[done])));
      }
      for (size_t j = 0; j < done; ++j) {
        VW_EACH(v, kVectors)
        values[v] = NegMulAdd(Set(d, row[j]), Load(d, &coordinates[j][v * kLanes]), values[v]);
      }
      VW_EACH(v, kVectors) {
        const V along = Mul(values[v], Set(d, row[done]));
        Store(along, d, &coordinates[done][v * kLanes]);
        distances[v] = NegMulAdd(along, along, distances[v]);
      }
    }
    VW_EACH(v, kVectors)
    Store(Min(distances[v], Load(d, &(*least)[v * kLanes])), d, &(*least)[v * kLanes]);
    ++least;
  }
}

}  // namespace vw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vw::simd {

void batch_products(const Batch* vectors, const double* samples, size_t count, size_t dims,
                    Batch* products) {
  VW_DISPATCH(BatchProducts, vectors, samples, count, dims, products);
}

void lower_to_flat(const FlatParts& flat, const Batch* products, const Batch& squares,
                   std::span<const uint32_t> ranks, Batch* coordinates, Batch* least) {
  VW_DISPATCH(LowerToFlat, flat, products, squares, ranks, coordinates, least);
}

}  // namespace vw::simd
#endif
