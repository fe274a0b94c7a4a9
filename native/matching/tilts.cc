#include "matching/tilts.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "matching/descriptors.h"
#include "matching/slant.h"
#include "matching/warp.h"
#include "runtime/parallel.h"

namespace vw {
namespace {

constexpr double kPi = std::numbers::pi;

// Views that are squeezed by one factor, in evenly spaced directions.
struct Ring {
  double tilt;
  size_t views;
};

// SIFT bears a tilt of about 1.8, so these leave few gaps up to 11 (Rodríguez, Delon and Morel
// 2018).
constexpr Ring kRings[] = {{2.9, 8}, {6.2, 16}};
// Views repeat a spot, so several neighbours are needed to reach one that lies elsewhere.
constexpr size_t kNeighbours = 5;
// In working pixels.
constexpr float kElsewhere = 10;
constexpr float kOneSpot = 3;

// The features of an image in all its views so far, in the image's own coordinates.
class Pool {
 public:
  Pool(const WorkingImage& image, const SiftOptions& options)
      : image_(image),
        options_(options),
        enlarge_(scaling(static_cast<double>(image.width) / image.grey.dims,
                         static_cast<double>(image.height) / image.grey.count)),
        quarter_{{0, 1, 0, -1, 0, static_cast<double>(image.grey.count - 1), 0, 0, 1}},
        turned_(warp(image.grey, 1, quarter_, {image.grey.count, image.grey.dims, 0})) {
    take(locate(sift(image.grey, options), {}, image.grey, enlarge_));
  }

  size_t size() const { return all_.keypoints.size(); }
  Rows descriptors() const { return Rows::of(all_.descriptors.data(), size(), kDescriptorDims); }
  FramedView view() const {
    const auto pixel = static_cast<float>(std::sqrt(enlarge_.h[0] * enlarge_.h[4]));
    return {{all_.keypoints, static_cast<float>(image_.width), static_cast<float>(image_.height),
             pixel},
            all_.frames};
  }

  void add(const Ring& ring) {
    std::vector<Found> views(ring.views);
    parallel_for(ring.views,
                 [&](size_t i) { views[i] = simulate(ring.tilt, kPi * i / ring.views); });
    for (const Found& each : views) take(each);
  }

 private:
  struct Found {
    std::vector<Keypoint> keypoints;
    std::vector<geometry::Frame> frames;
    std::vector<uint8_t> descriptors;
  };

  Found simulate(double tilt, double angle) const {
    // A view has less area, and its share of the features.
    SiftOptions options = options_;
    for (size_t* count : {&options.most_features, &options.fewest_features})
      *count = static_cast<size_t>(std::ceil(static_cast<double>(*count) / tilt));
    const bool upright = std::abs(std::remainder(angle, kPi)) <= kPi / 4;
    const Rows source = upright ? image_.grey : turned_.rows();
    const Slant slant(source, tilt, std::remainder(angle - (upright ? 0 : kPi / 2), kPi));
    return locate(sift(slant.view.rows(), options), slant.back, source,
                  upright ? enlarge_ : enlarge_.after(quarter_));
  }

  // Takes features from a view to its source, and from there to the image.
  static Found locate(const Features& features, const Transform& to_source, Rows source,
                      const Transform& to_image) {
    const geometry::Frame slant = to_source.derivative({0, 0});
    const geometry::Frame whole = to_image.after(to_source).derivative({0, 0});
    const float scale = std::sqrt(whole[0] * whole[3] - whole[1] * whole[2]);
    const auto width = static_cast<float>(source.dims);
    Found found;
    for (size_t i = 0; i < features.keypoints.size(); ++i) {
      const Keypoint& point = features.keypoints[i];
      Point place = to_source({point.x, point.y});
      place.x -= width * std::floor(place.x / width);
      // Where the source's two sides meet in the view, there are features that it does not have.
      if (std::min(place.x, width - 1 - place.x) < point.size * std::hypot(slant[0], slant[1]))
        continue;
      place = to_image(place);
      found.keypoints.push_back({place.x, place.y, point.size * scale, 0, 0});
      found.frames.push_back(geometry::product(whole, geometry::frame_of(point)));
      std::copy_n(features.descriptors.bytes(i), kDescriptorDims,
                  std::back_inserter(found.descriptors));
    }
    return found;
  }

  void take(const Found& found) {
    const auto append = [](auto& all, const auto& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    append(all_.keypoints, found.keypoints);
    append(all_.frames, found.frames);
    append(all_.descriptors, found.descriptors);
  }

  WorkingImage image_;
  SiftOptions options_;
  Transform enlarge_;  // From the working size.
  Transform quarter_;  // From `turned_` to the working image.
  Matrix turned_;
  Found all_;
};

// The ratio test, against the nearest neighbour that lies elsewhere in the image.
std::vector<Rated> rate(const Pool& a, const Pool& b, float ratio) {
  if (b.size() < kNeighbours) return {};
  const Neighbours nearest =
      find_nearest(a.descriptors(), b.descriptors(), kNeighbours, Search::kQuick);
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

// The best matches, among which no pair of spots occurs twice.
std::vector<Match> one_for_each_spot(std::vector<Rated> rated, const View& a, const View& b) {
  const auto near = [](const View& view, uint32_t i, uint32_t j) {
    const Keypoint &p = view.keypoints[i], &q = view.keypoints[j];
    return std::max(std::abs(p.x - q.x), std::abs(p.y - q.y)) < kOneSpot * view.pixel;
  };
  std::ranges::sort(rated);
  std::vector<Match> matches;
  std::multimap<float, Match> by_x;
  for (const Rated& match : rated) {
    const float x = a.keypoints[match.a].x, reach = kOneSpot * a.pixel;
    const auto repeats = [&](const auto& earlier) {
      return near(a, match.a, earlier.second.a) && near(b, match.b, earlier.second.b);
    };
    if (std::any_of(by_x.lower_bound(x - reach), by_x.upper_bound(x + reach), repeats)) continue;
    matches.push_back({match.a, match.b});
    by_x.emplace(x, matches.back());
  }
  return matches;
}

}  // namespace

SceneVerdict match_tilted(const WorkingImage& a, const WorkingImage& b, const SiftOptions& sift,
                          float ratio, SceneOptions options) {
  options.lone_inliers = false;
  // So many views leave every feature a close rival. Support removes what a looser test lets in.
  ratio = std::sqrt(ratio);
  Pool first(a, sift), second(b, sift);
  SceneVerdict result;
  for (const Ring& ring : kRings) {
    first.add(ring);
    second.add(ring);
    const FramedView from = first.view(), to = second.view();
    result =
        judge_scene(from, to, one_for_each_spot(rate(first, second, ratio), from, to), options);
    if (result.verdict.verified) break;
  }
  return result;
}

}  // namespace vw
