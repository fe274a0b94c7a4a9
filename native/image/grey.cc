#include "image/grey.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "simd/pixels.h"

namespace vw {
namespace {

bool has_alpha(const PixelFormat& format) {
  return format.channels % 2 == 0;
}

uint32_t wide_sample(const uint8_t* row, size_t index) {
  return read_unaligned<uint16_t>(row + 2 * index);
}

uint32_t wide_luma(const uint8_t* row, size_t x, const PixelFormat& format) {
  const size_t at = x * format.channels;
  if (format.channels < 3) return wide_sample(row, at);
  const uint32_t red = wide_sample(row, at + (format.blue_first ? 2 : 0));
  const uint32_t blue = wide_sample(row, at + (format.blue_first ? 0 : 2));
  return (77 * red + 150 * wide_sample(row, at + 1) + 29 * blue) >> 8;
}

// Returns the grey values that one step of a sample has become.
float convert_wide(Rows pixels, const PixelFormat& format, Matrix& grey) {
  uint32_t low = 65535;
  uint32_t high = 0;
  for (size_t y = 0; y < pixels.count; ++y) {
    for (size_t x = 0; x < format.width; ++x) {
      const uint32_t luma = wide_luma(pixels.bytes(y), x, format);
      low = std::min(low, luma);
      high = std::max(high, luma);
    }
  }
  // Scanners and microscopes put 10 to 14 bits in a 16-bit file.
  if (high == low || high - low >= 65536 / 4) {
    low = 0;
    high = 65535;
  }
  const float scale = 255.0f / static_cast<float>(high - low);
  for (size_t y = 0; y < pixels.count; ++y) {
    for (size_t x = 0; x < format.width; ++x) {
      const auto luma = static_cast<float>(wide_luma(pixels.bytes(y), x, format) - low);
      grey.bytes(y)[x] = static_cast<uint8_t>(luma * scale + 0.5f);
    }
  }
  return scale;
}

void convert_bytes(Rows pixels, const PixelFormat& format, Matrix& grey) {
  parallel_blocks(pixels.count, block_for(format.width / 4), [&](size_t begin, size_t end) {
    for (size_t y = begin; y < end; ++y) {
      const uint8_t* row = pixels.bytes(y);
      uint8_t* out = grey.bytes(y);
      if (format.channels >= 3) {
        simd::colour_to_grey(row, format.channels, format.blue_first, format.width, out);
      } else if (format.channels == 1) {
        std::memcpy(out, row, format.width);
      } else {
        for (size_t x = 0; x < format.width; ++x) out[x] = row[2 * x];
      }
    }
  });
}

// The last byte of a pixel is its alpha, or the high half of it.
uint32_t alpha_at(Rows pixels, const PixelFormat& format, size_t y, size_t x) {
  return pixels.bytes(y)[(x + 1) * format.channels * (format.wide ? 2 : 1) - 1];
}

void flatten(Rows pixels, const PixelFormat& format, Matrix& grey) {
  const auto alpha = [&](size_t y, size_t x) { return alpha_at(pixels, format, y, x); };
  uint64_t opacity = 0;
  uint64_t brightness = 0;
  for (size_t y = 0; y < pixels.count; ++y) {
    for (size_t x = 0; x < format.width; ++x) {
      opacity += alpha(y, x);
      brightness += alpha(y, x) * grey.bytes(y)[x];
    }
  }
  const uint32_t background = brightness > 230 * opacity ? 0 : 255;
  for (size_t y = 0; y < pixels.count; ++y) {
    for (size_t x = 0; x < format.width; ++x) {
      uint8_t& value = grey.bytes(y)[x];
      value = static_cast<uint8_t>((value * alpha(y, x) + background * (255 - alpha(y, x)) + 127) /
                                   255);
    }
  }
}

void check(Rows pixels, const PixelFormat& format) {
  require(format.channels >= 1 && format.channels <= 4, "an image has 1 to 4 channels");
  require(pixels.is_bytes() && pixels.count > 0 && format.width > 0 &&
              pixels.dims >= format.width * format.channels * (format.wide ? 2 : 1),
          "the pixels do not fill the image");
}

struct Grey {
  Matrix values;
  float scale = 1;
};

Grey convert(Rows pixels, const PixelFormat& format) {
  check(pixels, format);
  Grey grey{Matrix(Element::kByte, pixels.count, format.width)};
  if (format.wide) {
    grey.scale = convert_wide(pixels, format, grey.values);
  } else {
    convert_bytes(pixels, format, grey.values);
  }
  if (has_transparency(pixels, format)) flatten(pixels, format, grey.values);
  return grey;
}

bool is_plain_colour(Rows pixels, const PixelFormat& format) {
  return !has_transparency(pixels, format) && format.channels >= 3 && !format.wide;
}

// Each sample keeps its distance from the luma, as far as it is opaque.
void colour_row(Rows pixels, const PixelFormat& format, const Grey& grey, size_t y, uint8_t* out) {
  const uint8_t* row = pixels.bytes(y);
  for (size_t x = 0; x < format.width; ++x) {
    std::array<float, 3> rgb{};
    for (size_t c = 0; c < 3 && format.channels >= 3; ++c) {
      const size_t at = x * format.channels + (format.blue_first ? 2 - c : c);
      rgb[c] = static_cast<float>(format.wide ? wide_sample(row, at) : row[at]);
    }
    const float luma = (77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2]) / 256;
    const float opacity =
        has_alpha(format) ? static_cast<float>(alpha_at(pixels, format, y, x)) / 255 : 1;
    for (const float sample : rgb) {
      const float value = grey.values.bytes(y)[x] + opacity * grey.scale * (sample - luma);
      *out++ = static_cast<uint8_t>(std::clamp(value + 0.5f, 0.0f, 255.0f));
    }
  }
}

}  // namespace

bool has_transparency(Rows pixels, const PixelFormat& format) {
  check(pixels, format);
  for (size_t y = 0; y < pixels.count && has_alpha(format); ++y) {
    uint32_t all = 255;
    for (size_t x = 0; x < format.width; ++x) all &= alpha_at(pixels, format, y, x);
    if (all != 255) return true;
  }
  return false;
}

Matrix to_opacity(Rows pixels, const PixelFormat& format) {
  if (!has_transparency(pixels, format)) return {};
  Matrix opacity(Element::kByte, pixels.count, format.width);
  for (size_t y = 0; y < pixels.count; ++y) {
    for (size_t x = 0; x < format.width; ++x)
      opacity.bytes(y)[x] = static_cast<uint8_t>(alpha_at(pixels, format, y, x));
  }
  return opacity;
}

Matrix to_grey(Rows pixels, const PixelFormat& format) {
  return convert(pixels, format).values;
}

Matrix to_rgb(Rows pixels, const PixelFormat& format) {
  const bool plain = is_plain_colour(pixels, format);
  const Grey grey = plain ? Grey{} : convert(pixels, format);
  Matrix rgb(Element::kByte, pixels.count, 3 * format.width);
  parallel_blocks(pixels.count, block_for(format.width), [&](size_t begin, size_t end) {
    for (size_t y = begin; y < end; ++y) {
      uint8_t* out = rgb.bytes(y);
      if (!plain) {
        colour_row(pixels, format, grey, y, out);
      } else if (format.channels == 3 && !format.blue_first) {
        std::memcpy(out, pixels.bytes(y), rgb.dims());
      } else {
        for (size_t x = 0; x < format.width; ++x) {
          const uint8_t* pixel = pixels.bytes(y) + x * format.channels;
          for (size_t c = 0; c < 3; ++c) *out++ = pixel[format.blue_first ? 2 - c : c];
        }
      }
    }
  });
  return rgb;
}

Matrix to_rgb(Rows pixels, const PixelFormat& format, size_t width, size_t height) {
  if (width == format.width && height == pixels.count) return to_rgb(pixels, format);
  if (is_plain_colour(pixels, format)) return resize(pixels, format, width, height);
  if (format.channels < 3)
    return to_rgb(resize(to_grey(pixels, format).rows(), width, height).rows(),
                  {width, 1, false, false});
  return resize(to_rgb(pixels, format).rows(), {format.width, 3, false, false}, width, height);
}

}  // namespace vw
