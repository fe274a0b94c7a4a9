#include "matching/tilts.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_set>

#include "image/grey.h"
#include "matching/warp.h"
#include "runtime/parallel.h"
#include "vocabulary/exact_search.h"

namespace vw {
namespace {

// Views that are squeezed by one factor, in evenly spaced directions.
struct Ring {
  double tilt;
  size_t views;
};

// SIFT bears a tilt of about 1.8, so these leave few gaps up to 11 (Rodríguez, Delon and Morel 2018).
constexpr Ring kRings[] = {{1, 1}, {2.9, 8}, {6.2, 16}};
// Views repeat a spot, so several neighbours are needed to reach one that lies elsewhere.
constexpr size_t kNeighbours = 5;
// In working pixels.
constexpr float kElsewhere = 10;
constexpr float kOneSpot = 3;

// The features of an image in all its views so far, in the image's own coordinates.
class Pool {
 public:
  explicit Pool(const WorkingImage& image)
      : image_(image),
        pixel_(std::sqrt(static_cast<float>(image.width * image.height) /
                         static_cast<float>(image.grey.dims * image.grey.count))) {}

  size_t size() const { return keypoints_.size(); }
  Rows descriptors() const { return Rows::of(descriptors_.data(), size(), kDescriptorDims); }
  FramedView view() const {
    return {{keypoints_, static_cast<float>(image_.width), static_cast<float>(image_.height), pixel_},
            frames_};
  }

  void add(const Ring& ring, SiftOptions options) {
    // A view has less area, and its share of the features.
    const auto share = [&](size_t count) { return static_cast<size_t>(std::ceil(count / ring.tilt)); };
    options.most_features = share(options.most_features);
    options.fewest_features = share(options.fewest_features);
    std::vector<Simulated> views(ring.views);
    parallel_for(ring.views, [&](size_t i) {
      views[i] = simulate(ring.tilt, std::numbers::pi * i / ring.views, options);
    });
    for (const Simulated& each : views) take(each);
  }

 private:
  struct Simulated {
    Features features;
    Transform back;  // To the image's own pixels.
  };

  // From the pixels of one size of a picture to those of another.
  static Transform scaling(double across, double down) {
    return {{across, 0, (across - 1) / 2, 0, down, (down - 1) / 2, 0, 0, 1}};
  }

  // Turns the image, and then squeezes its height.
  Simulated simulate(double tilt, double angle, SiftOptions options) const {
    const Rows grey = image_.grey;
    const double width = static_cast<double>(grey.dims), height = static_cast<double>(grey.count);
    const Transform enlarge = scaling(image_.width / width, image_.height / height);
    if (tilt == 1) return {sift(grey, options), enlarge};
    const double c = std::cos(angle), s = std::sin(angle);
    const double across = std::ceil(std::abs(c) * width + s * height - 1e-6);
    const double down = std::ceil(s * width + std::abs(c) * height - 1e-6);
    const Transform turn{{c, -s, (width - 1 - c * (across - 1) + s * (down - 1)) / 2, s, c,
                          (height - 1 - s * (across - 1) - c * (down - 1)) / 2, 0, 0, 1}};
    // Turned, a long strip would need a canvas of many times its area.
    if (across * down > 8 * width * height) return {};
    const Canvas canvas{static_cast<size_t>(across), static_cast<size_t>(down), {}};
    const auto rows = static_cast<size_t>(std::ceil(down / tilt));
    const Matrix view = resize(warp(grey, 1, turn, canvas).rows(), canvas.width, rows);
    return {sift(view.rows(), options), enlarge.after(turn).after(scaling(1, down / rows))};
  }

  void take(const Simulated& view) {
    const auto [xx, xy, yx, yy] = view.back.derivative({0, 0});
    for (size_t i = 0; i < view.features.keypoints.size(); ++i) {
      Keypoint point = view.features.keypoints[i];
      const Point place = view.back({point.x, point.y});
      const geometry::Frame own = geometry::frame_of(point);
      // The edge of the image is an edge in a view too, and gives features of its own.
      const float across = point.size * std::hypot(xx, xy), down = point.size * std::hypot(yx, yy);
      if (place.x < across || place.x > image_.width - 1 - across || place.y < down ||
          place.y > image_.height - 1 - down)
        continue;
      frames_.push_back(geometry::product({xx, xy, yx, yy}, own));
      keypoints_.push_back({place.x, place.y, point.size * std::sqrt(xx * yy - xy * yx), 0, 0});
      const uint8_t* descriptor = view.features.descriptors.bytes(i);
      descriptors_.insert(descriptors_.end(), descriptor, descriptor + kDescriptorDims);
    }
  }

  WorkingImage image_;
  float pixel_;
  std::vector<Keypoint> keypoints_;
  std::vector<geometry::Frame> frames_;
  std::vector<uint8_t> descriptors_;
};

// The ratio test, against the nearest neighbour that lies elsewhere in the image.
std::vector<Rated> rate(const Pool& a, const Pool& b, float ratio) {
  if (b.size() < kNeighbours) return {};
  const Neighbours nearest = ExactSearch(b.descriptors()).find(a.descriptors(), kNeighbours);
  const View view = b.view();
  std::vector<Rated> rated;
  for (uint32_t i = 0; i < a.size(); ++i) {
    const int32_t* found = &nearest.indices[kNeighbours * i];
    const float* distances = &nearest.distances[kNeighbours * i];
    const auto apart = [&](size_t k) {
      const Keypoint &p = view.keypoints[found[0]], &q = view.keypoints[found[k]];
      return std::hypot(p.x - q.x, p.y - q.y) > kElsewhere * view.pixel;
    };
    size_t rival = 1;
    while (rival + 1 < kNeighbours && !apart(rival)) ++rival;
    if (distances[0] < ratio * ratio * distances[rival])
      rated.push_back({distances[0] / distances[rival], i, static_cast<uint32_t>(found[0])});
  }
  return rated;
}

// The best matches, among which no spot occurs twice.
std::vector<Match> one_for_each_spot(std::vector<Rated> rated, const View& a, const View& b) {
  std::ranges::sort(rated);
  std::vector<Match> matches;
  for (const Rated& match : rated) {
    const auto repeats = [&](const Match& earlier) {
      const auto near = [](const View& view, uint32_t i, uint32_t j) {
        const Keypoint &p = view.keypoints[i], &q = view.keypoints[j];
        return std::max(std::abs(p.x - q.x), std::abs(p.y - q.y)) < kOneSpot * view.pixel;
      };
      return near(a, match.a, earlier.a) && near(b, match.b, earlier.b);
    };
    if (std::ranges::none_of(matches, repeats)) matches.push_back({match.a, match.b});
  }
  return matches;
}

}  // namespace

SceneVerdict match_tilted(const WorkingImage& a, const WorkingImage& b, const SiftOptions& sift,
                          float ratio, SceneOptions options) {
  options.lone_inliers = false;
  Pool first(a), second(b);
  SceneVerdict result;
  for (const Ring& ring : kRings) {
    first.add(ring, sift);
    second.add(ring, sift);
    if (ring.tilt == 1) continue;
    const FramedView from = first.view(), to = second.view();
    result = judge_scene(from, to, one_for_each_spot(rate(first, second, ratio), from, to), options);
    if (result.verdict.verified) break;
  }
  return result;
}

}  // namespace vw
