#pragma once

#include <array>
#include <span>
#include <vector>

#include "algebra/vectors.h"
#include "runtime/matrix.h"
#include "simd/byte_products.h"

// Centres in the forms that the byte kernels read. See simd/byte_products.h for the terms.
namespace vw {

// Centres rounded to signed bytes, one row each. Their mean is the origin that makes steps
// smallest.
class CentreCodes {
 public:
  CentreCodes(Rows centres, std::span<const float> origin);

  size_t count() const { return terms_.size(); }

 private:
  friend class Panels;
  size_t groups_;
  Buffer<uint32_t> codes_;
  Buffer<std::array<float, simd::kCentreTerms>> terms_;
};

// A list of centres, interleaved in panels. Places with the id -1 are padding that never matches.
class Panels {
 public:
  Panels() = default;
  Panels(const CentreCodes& codes, std::span<const int32_t> ids) { assign(codes, ids); }
  void assign(const CentreCodes& codes, std::span<const int32_t> ids);

  size_t count() const { return ids_.size() / width_; }
  simd::PanelRange range(size_t begin, size_t end) const;
  const int32_t* ids(size_t panel) const { return &ids_[panel * width_]; }

 private:
  size_t width_ = simd::code_layout().panel_width;
  size_t groups_ = 0;
  std::vector<int32_t> ids_;
  Buffer<uint32_t> codes_;
  Buffer<float> terms_;
};

}  // namespace vw
