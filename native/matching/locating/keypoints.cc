#include "matching/locating/keypoints.h"

#include <algorithm>
#include <cmath>

#include "features/sift.h"
#include "image/grey.h"
#include "matching/verification.h"
#include "vocabulary/exact_search.h"

namespace vw::locating {
namespace {

constexpr double kTemplatePixels = 640'000;
constexpr double kScenePixels = 1 << 23;  // A 4K screen is not shrunk.
constexpr size_t kMostMatches = 20'000;
constexpr size_t kLeastInliers = 8;
constexpr float kRatio = 0.8f;
constexpr ConsensusOptions kSearch{Model::kHomography, 4, 256, 4};

double working_pixel(Extent extent, double most_pixels) {
  return std::max(1.0, std::sqrt(extent.area() / most_pixels));
}

Features features_of(const Pyramids& picture, double most_pixels, size_t most, size_t fewest) {
  const SiftOptions options{.root = true,
                            .contrast = 0.03f,
                            .edge_ratio = 10,
                            .favour_large = true,
                            .most_features = most,
                            .fewest_features = fewest};
  const Rows luma = picture.planes[0].level(1);
  const double pixel = working_pixel(picture.extent, most_pixels);
  if (pixel == 1) return sift(luma, options);
  const Grid size = grid_over(picture.extent, pixel);
  Features features = sift(resize(luma, size.width, size.height).rows(), options);
  rescale(features, luma.dims, luma.count);
  return features;
}

View view_of(const Features& features, double most_pixels) {
  const auto width = static_cast<float>(features.width);
  const auto height = static_cast<float>(features.height);
  return {features.keypoints, width, height,
          static_cast<float>(working_pixel({width, height}, most_pixels))};
}

// The ratio test looks from the scene to the template: the other way, two instances would each be
// the other's rival.
std::vector<Match> match_to_template(const Features& wanted, const Features& scene) {
  if (scene.keypoints.empty()) return {};
  const Neighbours nearest =
      ExactSearch(wanted.descriptors.rows()).find(scene.descriptors.rows(), 2);
  std::vector<Rated> rated;
  for (uint32_t i = 0; i < scene.keypoints.size(); ++i) {
    const float first = nearest.distances[2 * i], second = nearest.distances[2 * i + 1];
    if (first < kRatio * kRatio * second)
      rated.push_back({first / second, static_cast<uint32_t>(nearest.indices[2 * i]), i});
  }
  std::ranges::sort(rated);
  if (rated.size() > kMostMatches) rated.erase(rated.begin() + kMostMatches, rated.end());
  std::vector<Match> matches;
  for (const Rated& match : rated) matches.push_back({match.a, match.b});
  return matches;
}

}  // namespace

Features template_features(const Template& wanted) {
  Features all = features_of(wanted.picture, kTemplatePixels, 1500, 300);
  if (!wanted.opacity) return all;
  Features opaque{{}, {}, all.width, all.height};
  std::vector<uint32_t> picks;
  for (uint32_t i = 0; i < all.keypoints.size(); ++i) {
    const Keypoint& point = all.keypoints[i];
    if (wanted.mask({1, 1, {{1, 0, point.x, 0, 1, point.y, 0, 0, 1}}, point.size}, 0)[0] == 0)
      continue;
    picks.push_back(i);
    opaque.keypoints.push_back(point);
  }
  opaque.descriptors = Matrix::gather(all.descriptors.rows(), picks);
  return opaque;
}

KeypointSearch::KeypointSearch(const Template& wanted, const Pyramids& scene)
    : template_(view_of(wanted.features, kTemplatePixels)) {
  if (wanted.features.keypoints.size() < 2 * kLeastInliers) return;
  scene_ = features_of(scene, kScenePixels, 60'000, 0);
  matches_ = match_to_template(wanted.features, scene_);
}

std::optional<Transform> KeypointSearch::next() {
  if (matches_.size() < kLeastInliers) return std::nullopt;
  const Consensus found =
      find_consensus(template_, view_of(scene_, kScenePixels), matches_, kSearch);
  if (found.inliers.size() < kLeastInliers) return std::nullopt;
  std::vector<bool> used(scene_.keypoints.size());
  for (const Match& match : found.inliers) used[match.b] = true;
  std::erase_if(matches_, [&](const Match& match) { return used[match.b]; });
  return found.transform;
}

void KeypointSearch::exclude(const Outline& outline) {
  std::erase_if(matches_, [&](const Match& match) {
    const Keypoint& point = scene_.keypoints[match.b];
    return contains(outline, {point.x, point.y});
  });
}

}  // namespace vw::locating
