#include <algorithm>

#include "image/bitmap.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

class Text {
 public:
  explicit Text(std::span<const uint8_t> bytes) : rest(bytes) {}

  void skip_comment() {
    while (!rest.empty() && rest[0] != '\n' && rest[0] != '\r') rest = rest.subspan(1);
  }

  // In a plain PBM file the digits need no space between them.
  uint32_t number(size_t most_digits = 9) {
    while (!rest.empty() && (rest[0] <= ' ' || rest[0] == '#')) {
      if (rest[0] == '#') {
        skip_comment();
      } else {
        rest = rest.subspan(1);
      }
    }
    require_intact(!rest.empty(), "it is cut short");
    uint32_t value = 0;
    size_t digits = 0;
    for (;
         digits < std::min(most_digits, rest.size()) && rest[digits] >= '0' && rest[digits] <= '9';
         ++digits) {
      value = 10 * value + (rest[digits] - '0');
    }
    require_intact(digits > 0, "it has something else where a number should be");
    rest = rest.subspan(digits);
    return value;
  }

  std::span<const uint8_t> rest;
};

}  // namespace

Bitmap read_netpbm(std::span<const uint8_t> file, size_t most_pixels) {
  require_intact(file.size() > 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '6',
                 "it is no Netpbm file");
  const bool binary = file[1] >= '4';
  const bool bits = (file[1] - '1') % 3 == 0;
  Text text(file.subspan(2));
  Bitmap image{text.number(), text.number(), (file[1] - '1') % 3 == 2 ? 3u : 1u};
  const uint32_t most = bits ? 1 : text.number();
  require_intact(most >= 1 && most <= 65535, "its largest value is out of range");
  image.wide = most > 255;
  // One white space ends the header.
  if (!text.rest.empty() && text.rest[0] == '#') text.skip_comment();
  if (!text.rest.empty()) text.rest = text.rest.subspan(1);

  const size_t samples = image.width * image.channels;
  const size_t row_bytes = !binary ? samples
                           : bits  ? divide_up(samples, 8)
                                   : samples * (image.wide ? 2 : 1);
  if (!image.allocate(most_pixels, text.rest.size(), row_bytes)) return image;
  const uint32_t full = image.wide ? 65535 : 255;
  for (size_t y = 0; y < image.height; ++y) {
    if (y % 64 == 0) checkpoint();
    const uint8_t* row = binary ? text.rest.data() + y * row_bytes : nullptr;
    uint8_t* out = image.pixels.bytes(y);
    if (binary && most == 255) {
      std::copy_n(row, samples, out);
      continue;
    }
    for (size_t i = 0; i < samples; ++i) {
      uint32_t value = !binary      ? text.number(bits ? 1 : 9)
                       : bits       ? row[i / 8] >> (7 - i % 8) & 1
                       : image.wide ? row[2 * i] << 8 | row[2 * i + 1]
                                    : row[i];
      value = std::min(value, most);
      value = ((bits ? 1 - value : value) * full + most / 2) / most;
      *out++ = static_cast<uint8_t>(value);
      if (image.wide) *out++ = static_cast<uint8_t>(value >> 8);
    }
  }
  return image;
}

}  // namespace vw
