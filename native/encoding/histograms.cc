#include "encoding/histograms.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "algebra/vectors.h"
#include "runtime/error.h"

namespace vw {

std::vector<float> pyramid_histograms(std::span<const int32_t> labels, const Layout& layout,
                                      const PyramidOptions& options) {
  require(options.levels >= 1 && options.levels <= 6, "a pyramid has 1 to 6 levels");
  require(labels.empty() || options.levels == 1 || !layout.keypoints.empty(),
          "a pyramid needs the features' positions");
  const auto start_of = [&](size_t level) {
    return ((size_t{1} << 2 * level) - 1) / 3 * options.bins;
  };
  require(start_of(options.levels) <= size_t{1} << 26,
          "the pyramid would have over 67 million bins");
  std::vector<float> bins(start_of(options.levels));
  const size_t finest = options.levels - 1;
  const auto side = static_cast<float>(1 << finest);
  const auto cell_at = [&](float position, float size) {
    return static_cast<size_t>(std::min(side - 1, std::max(0.0f, (position + 0.5f) / size * side)));
  };
  for (size_t i = 0, place = 0; i < labels.size(); ++i, ++place) {
    require(labels[i] >= 0 && static_cast<size_t>(labels[i]) < options.bins,
            "a word is not in the vocabulary");
    if (place == layout.keypoints.size()) place = 0;
    const size_t x = finest == 0 ? 0 : cell_at(layout.keypoints[place].x, layout.width);
    const size_t y = finest == 0 ? 0 : cell_at(layout.keypoints[place].y, layout.height);
    for (size_t level = 0; level <= finest; ++level) {
      const size_t cell = (y >> (finest - level) << level) + (x >> (finest - level));
      ++bins[start_of(level) + cell * options.bins + labels[i]];
    }
  }
  for (size_t level = 0; options.weighted && level <= finest; ++level) {
    const float weight = std::ldexp(
        1.0f, static_cast<int>(std::max<size_t>(level, 1)) - static_cast<int>(finest) - 1);
    for (size_t i = start_of(level); i < start_of(level + 1); ++i) bins[i] *= weight;
  }
  normalise(bins, options.normalisation);
  return bins;
}

}  // namespace vw
