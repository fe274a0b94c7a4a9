#pragma once

#include <optional>

#include "bindings/values.h"
#include "features/features.h"
#include "image/grey.h"
#include "image/mask.h"

// Images and features as the bindings of several stages receive them.
namespace vw::bindings {

// Pixels, and the size at which to work on them.
class Picture {
 public:
  explicit Picture(const Fields& fields);

  Matrix grey() const;
  // In sRGB, at the working size or at another.
  Matrix rgb() const { return rgb(working_width_, working_height_); }
  Matrix rgb(size_t width, size_t height) const;
  // The pixels themselves, if they already are what `rgb()` would give.
  std::optional<Rows> as_rgb() const;
  Mask mask() const { return {mask_ ? mask_->rows() : Rows{}}; }
  Matrix opacity() const { return to_opacity(pixels_->rows(), format_); }
  bool is_transparent() const { return has_transparency(pixels_->rows(), format_); }

  size_t original_width;
  size_t original_height;

 private:
  std::shared_ptr<const Matrix> pixels_;
  std::shared_ptr<const Matrix> colour_table_;  // Null if the pixels are sRGB.
  std::shared_ptr<const Matrix> mask_;
  PixelFormat format_;
  size_t working_width_;
  size_t working_height_;
};

std::shared_ptr<const Features> read_features(const Fields& fields);
Napi::Value to_features(Napi::Env env, const Features& features);

}  // namespace vw::bindings
