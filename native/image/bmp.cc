#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "image/bitmap.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

using File = std::span<const uint8_t>;

enum Compression : uint32_t { kNone = 0, kRuns8 = 1, kRuns4 = 2, kFields = 3, kAlphaFields = 6 };

template <class T>
T read(File file, size_t offset) {
  require_intact(offset <= file.size() && sizeof(T) <= file.size() - offset, "it is cut short");
  return read_unaligned<T>(file.data() + offset);
}

struct Header {
  size_t depth;
  uint32_t compression = kNone;
  bool top_down = false;
  std::array<uint32_t, 4> masks{};  // Red, green, blue and alpha.
  std::array<std::array<uint8_t, 3>, 256> palette{};
  File data{};

  bool has_runs() const { return compression == kRuns8 || compression == kRuns4; }
};

Header read_header(File file, Bitmap& image) {
  const auto start = read<uint32_t>(file, 10);
  const auto size = read<uint32_t>(file, 14);
  require_intact(size >= 12 && size <= 124 && start <= file.size(), "its header is not a bitmap's");
  const bool os2 = size == 12;
  const int64_t width = os2 ? read<uint16_t>(file, 18) : read<int32_t>(file, 18);
  const int64_t height = os2 ? read<uint16_t>(file, 20) : read<int32_t>(file, 22);
  image.width = static_cast<size_t>(std::max<int64_t>(0, width));
  image.height = static_cast<size_t>(std::abs(height));
  Header header{read<uint16_t>(file, os2 ? 24 : 28), size >= 20 ? read<uint32_t>(file, 30) : kNone,
                height < 0};
  header.data = file.subspan(start);

  const size_t depth = header.depth;
  const bool fields = header.compression == kFields || header.compression == kAlphaFields;
  require_intact(header.has_runs() ? depth == (header.compression == kRuns8 ? 8 : 4)
                 : fields ? depth == 16 || depth == 32
                          : header.compression == kNone &&
                                (depth == 24 || (std::has_single_bit(depth) && depth <= 32)),
                 "its depth or compression is not a known one");
  header.masks = depth == 16 ? std::array<uint32_t, 4>{0x7c00, 0x3e0, 0x1f, 0}
                             : std::array<uint32_t, 4>{0xff0000, 0xff00, 0xff, 0};
  for (size_t i = 0; fields && i < (size >= 56 || header.compression == kAlphaFields ? 4 : 3); ++i)
    header.masks[i] = read<uint32_t>(file, 54 + 4 * i);

  const size_t entry = os2 ? 3 : 4;
  for (size_t i = 0, at = 14 + size; depth <= 8 && i < size_t{1} << depth && at + entry <= start;
       ++i, at += entry) {
    header.palette[i] = {file[at + 2], file[at + 1], file[at]};
  }
  image.channels = header.masks[3] != 0 ? 4 : 3;
  return header;
}

void read_row(const Header& header, const uint8_t* row, size_t width, size_t channels,
              uint8_t* out) {
  const size_t depth = header.depth;
  for (size_t x = 0; x < width; ++x, out += channels) {
    if (depth <= 8) {
      std::ranges::copy(
          header.palette[row[x * depth / 8] >> (8 - depth - x * depth % 8) & ((1 << depth) - 1)],
          out);
    } else if (depth == 24) {
      std::reverse_copy(row + 3 * x, row + 3 * x + 3, out);
    } else {
      const uint32_t pixel = depth == 16 ? read_unaligned<uint16_t>(row + 2 * x)
                                         : read_unaligned<uint32_t>(row + 4 * x);
      for (size_t i = 0; i < channels; ++i) {
        const uint64_t mask = header.masks[i];
        out[i] = mask == 0 ? 0 : static_cast<uint8_t>(((pixel & mask) * 255 + mask / 2) / mask);
      }
    }
  }
}

// Pixels that the runs pass over stay black.
void read_runs(const Header& header, Bitmap& image) {
  std::fill_n(image.pixels.bytes(0), image.pixels.byte_size(), 0);
  const bool nibbles = header.compression == kRuns4;
  size_t at = 0, x = 0, y = 0;
  const auto next = [&] { return read<uint8_t>(header.data, at++); };
  const auto put = [&](uint8_t byte, size_t i) {
    if (x >= image.width) return;
    std::ranges::copy(header.palette[!nibbles     ? byte
                                     : i % 2 == 0 ? byte >> 4
                                                  : byte & 15],
                      image.pixels.bytes(header.top_down ? y : image.height - 1 - y) + 3 * x++);
  };
  while (y < image.height) {
    const size_t count = next();
    uint8_t value = next();
    if (count > 0) {
      for (size_t i = 0; i < count; ++i) put(value, i);
    } else if (value == 0) {
      checkpoint();
      x = 0;
      ++y;
    } else if (value == 1) {
      return;
    } else if (value == 2) {
      x += next();
      y += next();
    } else {
      for (size_t i = 0, length = value; i < length; ++i)
        put(value = nibbles && i % 2 == 1 ? value : next(), i);
      at += at % 2;
    }
  }
}

}  // namespace

Bitmap read_bmp(File file, size_t most_pixels) {
  Bitmap image;
  const Header header = read_header(file, image);
  const size_t row_bytes = divide_up(image.width * header.depth, 32) * 4;
  // Two bytes of runs give at most 255 pixels.
  if (!image.allocate(most_pixels, header.data.size(),
                      header.has_runs() ? image.width / 128 : row_bytes))
    return image;
  if (header.has_runs()) {
    read_runs(header, image);
    return image;
  }
  parallel_blocks(image.height, block_for(image.width), [&](size_t begin, size_t end) {
    for (size_t y = begin; y < end; ++y) {
      read_row(header, &header.data[(header.top_down ? y : image.height - 1 - y) * row_bytes],
               image.width, image.channels, image.pixels.bytes(y));
    }
  });
  // Many programs declare an alpha channel and leave it all zero.
  bool unused = image.channels == 4;
  for (size_t i = 3; unused && i < image.pixels.byte_size(); i += 4)
    unused = image.pixels.bytes(0)[i] == 0;
  for (size_t i = 3; unused && i < image.pixels.byte_size(); i += 4) image.pixels.bytes(0)[i] = 255;
  return image;
}

}  // namespace vw
