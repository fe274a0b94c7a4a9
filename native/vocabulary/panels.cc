#include "vocabulary/panels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "runtime/parallel.h"
#include "simd/linear.h"

namespace vw {

using namespace simd;

CentreCodes::CentreCodes(Rows centres, std::span<const float> origin)
    : groups_(divide_up(centres.dims, 4)), codes_(centres.count * groups_), terms_(centres.count) {
  // The bound is computed in floats. This share of each of its terms covers their rounding.
  constexpr float kSlack = 1e-5f;
  const size_t dims = centres.dims;
  const float origin_norm = std::sqrt(dot(origin.data(), origin.data(), dims));
  parallel_blocks(centres.count, block_for(4 * dims), [&](size_t begin, size_t end) {
    std::vector<float> values(dims);
    for (size_t row = begin; row < end; ++row) {
      codes_[(row + 1) * groups_ - 1] = 0;
      auto* const codes = reinterpret_cast<uint8_t*>(&codes_[row * groups_]);
      centres.copy_row(row, values.data());
      const float largest = largest_code(values.data(), origin.data(), dims);
      const Rounding rounded =
          round_to_codes(values.data(), origin.data(), dims, largest, 0, codes);
      int32_t sum = 0;
      for (size_t i = 0; i < dims; ++i) {
        sum += static_cast<int8_t>(codes[i]);
        values[i] = static_cast<int8_t>(codes[i]);
      }
      const float norm = rounded.norm + rounded.error;
      const float bias = rounded.norm * rounded.norm * (1 - kSlack);
      auto& terms = terms_[row];
      terms[kScaleTerm] = -2 * rounded.step;
      terms[kErrorTerm] = -2 * (rounded.error + kSlack * norm);
      terms[kNormTerm] = -2 * norm;
      terms[kFloatBiasTerm] = bias;
      terms[kByteBiasTerm] = bias + 2 * rounded.step * dot(values.data(), origin.data(), dims) -
                             2 * kSlack * origin_norm * norm;
      terms[kCodeSumTerm] = std::bit_cast<float>(-128 * sum);
    }
  });
}

void Panels::assign(const CentreCodes& source, std::span<const int32_t> ids) {
  constexpr float kNever = std::numeric_limits<float>::infinity();
  constexpr std::array<float, kCentreTerms> kPadding = {0, 0, 0, kNever, kNever, 0};
  groups_ = source.groups_;
  ids_.assign(ids.begin(), ids.end());
  ids_.resize(round_up(ids.size(), width_), -1);
  codes_.reset(ids_.size() * groups_);
  terms_.reset(ids_.size() * kCentreTerms);
  parallel_blocks(count(), block_for(width_ * groups_), [&](size_t begin, size_t end) {
    const size_t width = width_;
    const size_t groups = groups_;
    for (size_t panel = begin; panel < end; ++panel) {
      uint32_t* const codes = &codes_[panel * width * groups];
      float* const terms = &terms_[panel * width * kCentreTerms];
      for (size_t column = 0; column < width; ++column) {
        const int32_t id = ids_[panel * width + column];
        const int32_t coming =
            std::max(ids_[std::min(panel * width + column + 8, ids_.size() - 1)], 0);
        prefetch(&source.codes_[coming * groups], 4 * groups);
        prefetch(&source.terms_[coming], 1);
        const uint32_t* const row = &source.codes_[std::max(id, 0) * groups];
        for (size_t group = 0; group < groups; ++group) codes[group * width + column] = row[group];
        const auto& own = id < 0 ? kPadding : source.terms_[id];
        for (size_t term = 0; term < kCentreTerms; ++term) terms[term * width + column] = own[term];
      }
    }
  });
}

PanelRange Panels::range(size_t begin, size_t end) const {
  return {reinterpret_cast<const int8_t*>(&codes_[begin * width_ * groups_]),
          &terms_[begin * width_ * kCentreTerms], groups_, end - begin};
}

}  // namespace vw
