#include "matching/verification.h"

#include <algorithm>
#include <cmath>

#include "matching/coverage.h"
#include "matching/descriptors.h"

namespace vw {

size_t count_spots(std::span<const Point> points, float pixel) {
  std::vector<uint64_t> spots;
  for (const Point point : points) {
    const auto cell = [&](float value) {
      return static_cast<uint64_t>(std::fmin(std::fmax(value / (3 * pixel), 0.0f), 1e9f));
    };
    spots.push_back(cell(point.x) << 32 | cell(point.y));
  }
  std::ranges::sort(spots);
  return static_cast<size_t>(std::unique(spots.begin(), spots.end()) - spots.begin());
}

size_t count_spots(const View& b, std::span<const Match> matches) {
  std::vector<Point> points;
  for (const Match& match : matches)
    points.push_back({b.keypoints[match.b].x, b.keypoints[match.b].y});
  return count_spots(points, b.pixel);
}

void set_aside(std::span<const Match> inliers, size_t a_count, std::vector<Match>& matches) {
  std::vector<bool> used(a_count);
  for (const Match& match : inliers) used[match.a] = true;
  std::erase_if(matches, [&](const Match& match) { return used[match.a]; });
}

std::vector<Match> one_to_one(std::vector<Rated> rated, size_t a_count, size_t b_count) {
  std::ranges::sort(rated);
  std::vector<bool> a_taken(a_count), b_taken(b_count);
  std::vector<Match> matches;
  for (const Rated& match : rated) {
    if (a_taken[match.a] || b_taken[match.b]) continue;
    a_taken[match.a] = b_taken[match.b] = true;
    matches.push_back({match.a, match.b});
  }
  return matches;
}

// A watermark may outvote a true match beneath it, so a failed map's inliers are set aside and the
// rest get another chance.
Verdict judge(const View& a, const View& b, std::vector<Match> matches,
              const VerifyOptions& options, const ConsensusOptions& search, float final_tolerance) {
  Verdict first;
  first.tentative = matches.size();
  for (int attempt = 0; attempt < 3 && matches.size() >= options.least_inliers; ++attempt) {
    Verdict verdict;
    verdict.tentative = first.tentative;
    verdict.consensus = find_consensus(a, b, matches, search);
    if (final_tolerance > 0 && !verdict.consensus.inliers.empty()) {
      polish(a, b, matches, {search.model, final_tolerance, 0, 0}, verdict.consensus);
    }
    const std::vector<Match>& inliers = verdict.consensus.inliers;
    if (inliers.empty()) break;
    verdict.inlier_count = count_spots(b, inliers);
    verdict.coverage = coverage(a, b, verdict.consensus);
    verdict.region = overlap(a, b, verdict.consensus.transform);
    const bool enough = verdict.inlier_count >= options.least_inliers;
    verdict.verified = enough && verdict.coverage >= options.least_coverage &&
                       static_cast<float>(inliers.size()) >=
                           kLeastInlierShare * static_cast<float>(matches.size());
    if (verdict.verified) return verdict;

    set_aside(inliers, a.keypoints.size(), matches);
    if (attempt == 0) first = std::move(verdict);
    if (!enough) break;
  }
  return first;
}

void Verdict::unmirror(float width) {
  consensus.transform = consensus.transform.after({{-1, 0, width - 1, 0, 1, 0, 0, 0, 1}});
}

Verdict verify_features(const Features& a, float a_pixel, const Features& b, float b_pixel,
                        float ratio, const VerifyOptions& options) {
  const View first{a.keypoints, static_cast<float>(a.width), static_cast<float>(a.height), a_pixel};
  const View second{b.keypoints, static_cast<float>(b.width), static_cast<float>(b.height),
                    b_pixel};
  return judge(first, second, match_descriptors(a.descriptors.rows(), b.descriptors.rows(), ratio),
               options, {options.model, 1.33f * options.tolerance, 256, 6}, options.tolerance);
}

}  // namespace vw
