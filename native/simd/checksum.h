#pragma once

#include <cstdint>
#include <span>

namespace vw::simd {

// CRC-32 as in zlib, several times as fast as Node's. `earlier` is that of the bytes before.
uint32_t crc32(std::span<const uint8_t> bytes, uint32_t earlier);

}  // namespace vw::simd
