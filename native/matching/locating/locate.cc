#include "matching/locating/locate.h"

#include <algorithm>
#include <cmath>

#include "matching/locating/keypoints.h"
#include "matching/locating/likeness.h"

namespace vw::locating {
namespace {

// Fixed, so that what is examined does not depend on the threads.
constexpr size_t kBatch = 16;
// Proposals come best first, so the search ends after a long run of wrong ones.
constexpr size_t kMostWrongPeaks = 1024;
constexpr size_t kMostWrongMaps = 32;
// Those that are examined may cover the scene this many times.
constexpr double kMostCover = 8;

class Search {
 public:
  Search(const Template& wanted, const Pyramids& scene, const LocateOptions& options)
      : wanted_(wanted), scene_(scene), options_(options), size_(wanted.extent()) {}

  void by_correlation() {
    const std::vector<Transform> proposals = correlating_places(
        wanted_, scene_, options_.scales, 2 * options_.most_places + kMostWrongPeaks);
    double room = kMostCover * scene_.extent.area();
    size_t wrong = 0;
    for (auto next = proposals.begin();
         next != proposals.end() && wrong < kMostWrongPeaks && room > 0;) {
      std::vector<Transform> batch;
      for (; next != proposals.end() && batch.size() < kBatch; ++next) {
        if (!is_taken(*next, 0.8)) batch.push_back(*next);
      }
      std::vector<std::optional<Place>> results(batch.size());
      parallel_for(batch.size(), [&](size_t i) {
        results[i] =
            examine(align(wanted_, scene_, batch[i], Motion::kUpright), Witness::kCorrelation);
      });
      for (size_t i = 0; i < batch.size(); ++i) {
        wrong = add(results[i]) ? 0 : wrong + 1;
        room -= size_.area() * batch[i].h[0] * batch[i].h[4];
      }
    }
  }

  void by_keypoints() {
    KeypointSearch search(wanted_, scene_);
    for (const Found& found : found_) search.exclude(found.outline);
    for (size_t wrong = 0; wrong < kMostWrongMaps && found_.size() < options_.most_places;) {
      checkpoint();
      const std::optional<Transform> map = search.next();
      if (!map) break;
      const std::optional<Place> place = examine(align_either_way(*map), Witness::kKeypoints);
      wrong = add(place) ? 0 : wrong + 1;
      if (place) search.exclude(outline_of(place->map, size_));
    }
  }

  std::vector<Place> places() const {
    std::vector<Place> places;
    for (const Found& found : found_) places.push_back(found.place);
    std::ranges::stable_sort(places, std::greater(), &Place::score);
    places.resize(std::min(places.size(), options_.most_places));
    return places;
  }

 private:
  struct Found {
    Place place;
    Outline outline;
    Point centre;
  };

  // A free map can bend one label towards another, so it is for what is plainly not upright, and
  // for templates that are too rich to be bent.
  std::optional<Alignment> align_either_way(const Transform& map) const {
    const auto free = align(wanted_, scene_, map, Motion::kFree);
    if (!free) return std::nullopt;
    const auto upright = align(wanted_, scene_, upright_like(free->map, size_), Motion::kUpright);
    if (!upright) return free;
    const double misfit = (1 - free->correlation + 0.002) / (1 - upright->correlation + 0.002);
    return misfit < (wanted_.richness > 0 ? 0.9 : 0.5) ? free : upright;
  }

  std::optional<Place> examine(const std::optional<Alignment>& aligned, Witness witness) const {
    if (!aligned) return std::nullopt;
    const double unlike =
        mismatch(wanted_, scene_, *aligned, witness, std::sqrt(1 / options_.least_score - 1));
    const double score = 1 / (1 + unlike * unlike);
    if (!(score >= options_.least_score)) return std::nullopt;
    return Place{aligned->map, score};
  }

  // Two places are one if each holds the other's centre.
  auto same_as(const Transform& map) const {
    return [outline = outline_of(map, size_), centre = map(size_.centre())](const Found& other) {
      return contains(outline, other.centre) && contains(other.outline, centre);
    };
  }

  bool is_taken(const Transform& map, double least_score) const {
    const auto is_same = same_as(map);
    return std::ranges::any_of(found_, [&](const Found& other) {
      return other.place.score >= least_score && is_same(other);
    });
  }

  // Returns whether the place is a new one.
  bool add(const std::optional<Place>& place) {
    if (!place || is_taken(place->map, place->score)) return false;
    const size_t replaced = std::erase_if(found_, same_as(place->map));
    found_.push_back({*place, outline_of(place->map, size_), place->map(size_.centre())});
    return replaced == 0;
  }

  const Template& wanted_;
  const Pyramids& scene_;
  LocateOptions options_;
  Extent size_;
  std::vector<Found> found_;
};

}  // namespace

std::vector<Place> locate(const Template& wanted, const Pyramids& scene,
                          const LocateOptions& options) {
  Search search(wanted, scene, options);
  search.by_correlation();
  if (!options.only_upright) search.by_keypoints();
  return search.places();
}

}  // namespace vw::locating
