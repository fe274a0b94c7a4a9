#pragma once

#include <array>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/matrix.h"
#include "simd/scale_space.h"

// The Gaussian pyramid of SIFT (Lowe 2004). Octave 0 is the image at twice its size.
namespace vw {

using simd::Level;

inline constexpr int kScales = 3;  // Per octave.
inline constexpr int kLayers = kScales + 3;
inline constexpr float kBaseSigma = 1.6f;

// Only layers 1 to kScales are kept whole, because descriptors are read from them later.
struct Octave {
  int width;
  int height;
  size_t stride;
  Level* kept;

  Level* row(int layer, int y) const {
    return kept + (static_cast<size_t>(layer - 1) * height + y) * stride;
  }
};

// Lays out, in `storage`, the octaves whose sides are at least `smallest` pixels.
std::vector<Octave> plan_octaves(Rows grey, int smallest, Buffer<Level>& storage);

// Computes the layers of one octave for the rows in [begin, end), a few rows at a time and all
// layers in step, so that each row is used while it is still in cache. The arithmetic is exact, so
// strips of one octave can be computed apart and give the same levels however they are cut.
class LayerStream {
 public:
  // How far from the current row the layers can be read.
  static constexpr int kReach = 4;

  // The source is the octave before, or the image itself if `previous` is null.
  LayerStream(Rows grey, const Octave* previous, const Octave& octave, int begin, int end);

  // Makes `y` the current row. Rows must be visited in order.
  void advance_to(int y);

  const Level* row(int layer, int y) const { return locate(layer, y); }

 private:
  static constexpr int kRowsAtOnce = 8;
  static constexpr int kDoubled = -1;  // The layer before the first blur, in octave 0.
  // From kDoubled on. Each holds kRowsAtOnce, kReach on both sides, and the radii of the later
  // blurs.
  static constexpr std::array<int, kLayers + 1> kRingRows = {16, 64, 64, 64, 64, 32, 16};

  Level* locate(int layer, int y) const;
  void produce_through(int layer, int last);

  Rows grey_;
  const Octave* previous_;
  const Octave& octave_;
  int begin_;
  int end_;
  std::array<Level*, kRowsAtOnce> scratch_;
  std::array<Level*, kLayers + 1> rings_;
  std::array<int, kLayers + 1> next_row_;
};

}  // namespace vw
