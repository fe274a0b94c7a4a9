#include "image/grey.h"

#include <algorithm>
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

void convert_wide(Rows pixels, const PixelFormat& format, Matrix& grey) {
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

void flatten(Rows pixels, const PixelFormat& format, Matrix& grey) {
  // The last byte of a pixel is its alpha, or the high half of it.
  const size_t step = format.channels * (format.wide ? 2 : 1);
  const auto alpha = [&](size_t y, size_t x) -> uint32_t {
    return pixels.bytes(y)[(x + 1) * step - 1];
  };
  uint64_t opacity = 0;
  uint64_t brightness = 0;
  for (size_t y = 0; y < pixels.count; ++y) {
    for (size_t x = 0; x < format.width; ++x) {
      opacity += alpha(y, x);
      brightness += alpha(y, x) * grey.bytes(y)[x];
    }
  }
  if (opacity == uint64_t{255} * pixels.count * format.width) return;
  const uint32_t background = brightness > 230 * opacity ? 0 : 255;
  for (size_t y = 0; y < pixels.count; ++y) {
    for (size_t x = 0; x < format.width; ++x) {
      uint8_t& value = grey.bytes(y)[x];
      value = static_cast<uint8_t>((value * alpha(y, x) + background * (255 - alpha(y, x)) + 127) /
                                   255);
    }
  }
}

}  // namespace

Matrix to_grey(Rows pixels, const PixelFormat& format) {
  require(format.channels >= 1 && format.channels <= 4, "an image has 1 to 4 channels");
  require(pixels.is_bytes() && pixels.count > 0 && format.width > 0 &&
              pixels.dims >= format.width * format.channels * (format.wide ? 2 : 1),
          "the pixels do not fill the image");
  Matrix grey(Element::kByte, pixels.count, format.width);
  if (format.wide) {
    convert_wide(pixels, format, grey);
  } else {
    convert_bytes(pixels, format, grey);
  }
  if (has_alpha(format)) flatten(pixels, format, grey);
  return grey;
}

}  // namespace vw
