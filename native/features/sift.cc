#include "features/sift.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <tuple>

#include "features/extrema.h"
#include "features/orientation.h"
#include "image/grey.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/per_thread.h"

namespace vw {
namespace {

// Topping up accepts features with this share of the usual contrast.
constexpr float kFaintShare = 0.25f;
// Stretching a nearly flat image further would only turn its noise into features.
constexpr float kMostGain = 6;
constexpr size_t kSmallImage = 200 * 200;
constexpr size_t kPointsPerTask = 128;
// In sigmas.
constexpr float kOrientationReach = 4, kDescriptorReach = 7.5f;

struct Oriented {
  Extremum extremum;
  float angle;
};

simd::Patch patch_of(const Extremum& point, const std::vector<Octave>& octaves) {
  const Octave& octave = octaves[point.octave];
  return {octave.row(point.layer, 0),
          octave.stride,
          octave.width,
          octave.height,
          point.x,
          point.y,
          point.sigma};
}

Keypoint keypoint_of(const Oriented& point) {
  // Doubling puts pixel i of the image at 2i + 1/2.
  const Extremum& found = point.extremum;
  const float step = std::ldexp(0.5f, found.octave);
  return {found.x * step - 0.25f, found.y * step - 0.25f, 2 * found.sigma * step, point.angle,
          found.response};
}

// The inverse of keypoint_of, in the layer whose blur is nearest to the keypoint's.
Extremum extremum_of(const Keypoint& point, size_t octaves) {
  const auto level =
      static_cast<int>(std::clamp(std::round(kScales * std::log2(point.size / kBaseSigma)), 1.0f,
                                  static_cast<float>(kScales * octaves)));
  const int octave = (level - 1) / kScales;
  const float step = std::ldexp(0.5f, octave);
  return {octave,
          level - kScales * octave,
          (point.x + 0.25f) / step,
          (point.y + 0.25f) / step,
          point.size / (2 * step),
          point.response};
}

void prefetch_around(const simd::Patch& patch, float sigmas) {
  const auto reach = static_cast<int>(sigmas * patch.sigma) + 1;
  const auto [x, y] = std::pair(static_cast<int>(patch.x), static_cast<int>(patch.y));
  const int left = std::max(0, x - reach) & ~31;
  const int right = std::min(patch.width, x + reach + 1);
  for (int row = std::max(0, y - reach); row <= std::min(patch.height - 1, y + reach); ++row)
    prefetch(patch.levels + row * patch.stride + left, (right - left) * sizeof(Level));
}

// Calls `body(i)` for `count` points, which reads about `sigmas` around each. For the cache's sake
// they are visited from top to bottom of each layer.
template <class Locate, class Body>
void visit_in_image_order(const std::vector<Octave>& octaves, float sigmas, size_t count,
                          const Locate& locate, const Body& body) {
  std::vector<uint64_t> order(count);
  for (size_t i = 0; i < count; ++i) {
    const Extremum& point = locate(i);
    const auto place =
        (uint64_t(point.octave * kLayers + point.layer) << 24) + uint64_t(point.y) / 16;
    order[i] = place << 32 | i;
  }
  std::ranges::sort(order);
  parallel_blocks(count, kPointsPerTask, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (i + 1 < end)
        prefetch_around(patch_of(locate(static_cast<uint32_t>(order[i + 1])), octaves), sigmas);
      body(static_cast<uint32_t>(order[i]));
    }
  });
}

void sort_strongest_first(std::vector<Extremum>& extrema, bool favour_large) {
  // Beyond this scale, in pixels of the doubled image, a feature is no sturdier for being larger.
  constexpr float kLarge = 16;
  for (Extremum& e : extrema) {
    const float scale = std::min(kLarge, e.sigma * static_cast<float>(1 << e.octave));
    e.strength = e.response * (favour_large ? scale : 1);
  }
  std::ranges::sort(extrema, [](const Extremum& a, const Extremum& b) {
    if (a.strength != b.strength) return a.strength > b.strength;
    return std::tie(a.octave, a.layer, a.y, a.x) < std::tie(b.octave, b.layer, b.y, b.x);
  });
  // Two candidates can settle on one point.
  extrema.erase(std::unique(extrema.begin(), extrema.end()), extrema.end());
}

// Gives the strongest extrema their orientations until there are enough features.
std::vector<Oriented> orient(const std::vector<Extremum>& extrema,
                             const std::vector<Octave>& octaves, const SiftOptions& options) {
  const size_t fewest = std::min(options.fewest_features, options.most_features);
  const size_t strong = std::ranges::count_if(
      extrema, [&](const Extremum& e) { return e.response * kScales >= options.contrast; });
  std::vector<Oriented> points;
  for (size_t done = 0; done < extrema.size();) {
    const size_t wanted = done < strong ? options.most_features : fewest;
    if (points.size() >= wanted) break;
    // An extremum gives about 1.2 features, so this seldom overshoots by much.
    const size_t count = std::min((wanted - points.size()) * 7 / 8 + 1,
                                  (done < strong ? strong : extrema.size()) - done);
    std::vector<Orientations> found(count);
    visit_in_image_order(
        octaves, kOrientationReach, count,
        [&](size_t i) -> const Extremum& { return extrema[done + i]; },
        [&](size_t i) { found[i] = find_orientations(patch_of(extrema[done + i], octaves)); });
    for (size_t i = 0; i < count; ++i) {
      for (int j = 0; j < found[i].count && points.size() < wanted; ++j) {
        points.push_back({extrema[done + i], found[i].angles[j]});
      }
    }
    done += count;
  }
  return points;
}

// Room for an image's pyramid. That of an ordinary image is kept for the thread's next one.
class Pyramid {
 public:
  explicit Pyramid(Rows grey) {
    require(grey.count * grey.dims <= size_t{1} << 28, "the image is too large to work on");
    octaves = plan_octaves(grey, 2 * kBorder + 2, storage());
  }
  ~Pyramid() {
    if (storage().size() > size_t{64} << 20) storage() = Buffer<Level>();
  }

  std::vector<Octave> octaves;

 private:
  static Buffer<Level>& storage() {
    thread_local auto& own = per_thread<Buffer<Level>>();
    return own;
  }
};

void describe(const simd::Patch& patch, float degrees, bool root, uint8_t* descriptor) {
  simd::describe_patch(patch, degrees * (std::numbers::pi_v<float> / 180), root, descriptor);
}

Features extract(Rows grey, const SiftOptions& options) {
  const Pyramid pyramid(grey);
  const std::vector<Octave>& octaves = pyramid.octaves;
  const float contrast = options.contrast * (options.fewest_features > 0 ? kFaintShare : 1);
  std::vector<Extremum> extrema =
      scan_octaves(grey, octaves, {contrast / kScales, options.edge_ratio});
  report_progress(0.5);
  if (options.mask.grey.count > 0) {
    std::erase_if(extrema, [&](const Extremum& each) {
      const Keypoint point = keypoint_of({each, 0});
      return !options.mask.keeps((point.x + 0.5f) / grey.dims, (point.y + 0.5f) / grey.count);
    });
  }
  sort_strongest_first(extrema, options.favour_large);
  const std::vector<Oriented> points = orient(extrema, octaves, options);

  Features features{std::vector<Keypoint>(points.size()),
                    Matrix(Element::kByte, points.size(), kDescriptorDims), grey.dims, grey.count};
  visit_in_image_order(
      octaves, kDescriptorReach, points.size(),
      [&](size_t i) -> const Extremum& { return points[i].extremum; },
      [&](size_t i) {
        features.keypoints[i] = keypoint_of(points[i]);
        describe(patch_of(points[i].extremum, octaves), points[i].angle, options.root,
                 features.descriptors.bytes(i));
      });
  return features;
}

// Spreads a dark or washed-out image over the grey range. Returns nothing if it is neither.
Matrix stretch(Rows grey) {
  size_t histogram[256] = {};
  const size_t pixels = grey.count * grey.dims;
  const size_t step = pixels / 8192 * 2 + 1;
  for (size_t i = 0; i < pixels; i += step) ++histogram[grey.data[i]];
  std::partial_sum(histogram, histogram + 256, histogram);
  const size_t outliers = histogram[255] / 2000;
  const auto low = static_cast<float>(std::ranges::upper_bound(histogram, outliers) - histogram);
  const auto high = static_cast<float>(
      std::ranges::lower_bound(histogram, histogram[255] - outliers) - histogram);
  if (high - low >= 128 || high == low) return {};

  const float gain = std::min(kMostGain, 200 / (high - low));
  uint8_t table[256];
  for (int i = 0; i < 256; ++i) {
    const float value = 128 + (static_cast<float>(i) - (low + high) / 2) * gain;
    table[i] = static_cast<uint8_t>(std::clamp(value, 0.0f, 255.0f));
  }
  Matrix stretched(Element::kByte, grey.count, grey.dims);
  std::transform(grey.data, grey.data + pixels, stretched.bytes(0),
                 [&](uint8_t v) { return table[v]; });
  return stretched;
}

}  // namespace

Features sift(Rows grey, const SiftOptions& options) {
  if (options.fewest_features == 0) return extract(grey, options);
  Matrix improved = stretch(grey);
  const auto current = [&] { return improved.count() > 0 ? improved.rows() : grey; };
  if (grey.count * grey.dims < kSmallImage)
    improved = resize(current(), 2 * grey.dims, 2 * grey.count);
  Features features = extract(current(), options);
  rescale(features, grey.dims, grey.count);
  return features;
}

Features describe_keypoints(Rows grey, Features given, bool root) {
  for (const Keypoint& point : given.keypoints) {
    require(point.x >= -0.5f && point.x <= given.width - 0.5f && point.y >= -0.5f &&
                point.y <= given.height - 0.5f && point.size > 1e-3f && point.size < 1e6f &&
                point.angle <= 360,
            "keypoints need a position within the image, a positive size and an angle up to 360");
  }
  Features working{given.keypoints, {}, given.width, given.height};
  rescale(working, grey.dims, grey.count);
  const Pyramid pyramid(grey);
  require(!pyramid.octaves.empty(), "the image is too small to describe: it needs 6 × 6 pixels");
  // No response reaches 1, so this only fills the layers.
  scan_octaves(grey, pyramid.octaves, {1, 1});

  std::vector<Extremum> points;
  for (const Keypoint& point : working.keypoints)
    points.push_back(extremum_of(point, pyramid.octaves.size()));
  given.descriptors = Matrix(Element::kByte, points.size(), kDescriptorDims);
  visit_in_image_order(
      pyramid.octaves, kDescriptorReach, points.size(),
      [&](size_t i) -> const Extremum& { return points[i]; },
      [&](size_t i) {
        const simd::Patch patch = patch_of(points[i], pyramid.octaves);
        float& angle = given.keypoints[i].angle;
        if (angle < 0) {
          const Orientations found = find_orientations(patch);
          angle = found.count > 0 ? found.angles[0] : 0;
        }
        describe(patch, angle, root, given.descriptors.bytes(i));
      });
  return given;
}

}  // namespace vw
