#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

namespace vw {

// SplitMix64 (Steele, Lea, Flood 2014). The standard distributions differ between libraries, so
// the few that are needed are written out here.
class Random {
 public:
  // Different `stream`s of one seed are unrelated, which gives each parallel task its own.
  explicit Random(uint64_t seed, uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

  // In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // In [0, limit).
  size_t below(size_t limit) { return static_cast<size_t>(next() % limit); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  // `count` different numbers below `limit`, in random order.
  std::vector<uint32_t> choose(size_t count, size_t limit) {
    std::vector<uint32_t> all(limit);
    std::iota(all.begin(), all.end(), 0);
    for (size_t i = 0; i < count; ++i) std::swap(all[i], all[i + below(limit - i)]);
    all.resize(count);
    return all;
  }

 private:
  static uint64_t mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  uint64_t state_;
};

}  // namespace vw
