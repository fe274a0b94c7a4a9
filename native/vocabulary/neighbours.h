#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

namespace vw {

// The k nearest centres of each point, nearest first. Of equally near ones the lower index wins.
struct Neighbours {
  static constexpr float kFar = std::numeric_limits<float>::max();

  size_t k = 0;
  std::vector<int32_t> indices;  // -1 where fewer were found.
  std::vector<float> distances;  // Squared.

  Neighbours() = default;
  Neighbours(size_t points, size_t k)
      : k(k), indices(points * k, -1), distances(points * k, kFar) {}

  // What a centre has to beat; kFar until the point has all k.
  float worst(size_t point) const { return distances[point * k + k - 1]; }

  void clear(size_t point) {
    std::fill_n(&indices[point * k], k, -1);
    std::fill_n(&distances[point * k], k, kFar);
  }

  void offer(size_t point, int32_t index, float distance) {
    int32_t* const own = &indices[point * k];
    float* const far = &distances[point * k];
    const auto beats = [&](size_t i) {
      return distance < far[i] || (distance == far[i] && index < own[i]);
    };
    size_t place = k - 1;
    if (!beats(place)) return;
    for (; place > 0 && beats(place - 1); --place) {
      own[place] = own[place - 1];
      far[place] = far[place - 1];
    }
    own[place] = index;
    far[place] = distance;
  }
};

}  // namespace vw
