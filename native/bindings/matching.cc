#include "bindings/matching.h"

#include <utility>

#include "algebra/vectors.h"
#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "bindings/sift.h"
#include "matching/descriptors.h"
#include "matching/tilts.h"
#include "matching/warp.h"

namespace vw::bindings {

VerifyOptions verify_options(const Fields& args) {
  return {args.choice<Model>("model", {"similarity", "affine", "homography"}),
          args.real("tolerance"), args.size("minInliers", 1), args.real("minCoverage")};
}

Napi::Value to_verdict(Napi::Env env, const Verdict& verdict) {
  const std::span corners(reinterpret_cast<const float*>(verdict.region.data()),
                          2 * verdict.region.size());
  return to_object(env, {{"verified", verdict.verified},
                         {"tentative", verdict.tentative},
                         {"inliers", verdict.inlier_count},
                         {"coverage", verdict.coverage},
                         {"transform", to_array<double>(env, verdict.consensus.transform.h)},
                         {"region", to_array(env, corners)}});
}

namespace {

Napi::Value to_matrix(Napi::Env env, const std::optional<std::array<double, 9>>& matrix) {
  return matrix ? to_array<double>(env, *matrix) : env.Undefined();
}

Napi::Value to_geometry(Napi::Env env, const geometry::Estimate& found) {
  constexpr const char* kScenes[] = {"deep", "flat", "rotation"};
  const auto travel = found.translation;
  return to_object(
      env,
      {{"scene", kScenes[std::to_underlying(found.scene)]},
       {"map", to_matrix(env, found.map.transform([](const Transform& map) { return map.h; }))},
       {"fundamental", to_matrix(env, found.fundamental)},
       {"rotation", to_matrix(env, found.rotation)},
       {"translation",
        travel ? to_array(env, std::vector{travel->x, travel->y, travel->z}) : env.Undefined()}});
}

Napi::Value to_indices(Napi::Env env, const std::vector<Match>& matches) {
  return to_array(env,
                  std::span(reinterpret_cast<const uint32_t*>(matches.data()), 2 * matches.size()));
}

Napi::Value to_scene(Napi::Env env, const SceneVerdict& scene,
                     const std::vector<Match>& tentative) {
  const std::span points(reinterpret_cast<const float*>(scene.points.data()),
                         2 * scene.points.size());
  return to_object(env, {{"verdict", to_verdict(env, scene.verdict)},
                         {"geometry", to_geometry(env, scene.estimate)},
                         {"points", to_array(env, points)},
                         {"indices", to_indices(env, scene.verdict.consensus.inliers)},
                         {"matches", to_indices(env, tentative)}});
}

Matrix3 read_matrix(const Fields& args, const char* name) {
  const auto values = args.array<Matrix3>(name);
  require(values.size() == 1, "a matrix has nine numbers");
  return values[0];
}

geometry::EstimateOptions estimate_options(const Fields& args) {
  enum class Any { kFundamental = 3, kEssential };
  const auto model =
      args.choice<Any>("model", {"similarity", "affine", "homography", "fundamental", "essential"});
  geometry::EstimateOptions options{{},
                                    {},
                                    args.real("tolerance"),
                                    args.size("minInliers", 1),
                                    args.size("maxSamples", 1),
                                    args.size("seed")};
  if (model < Any::kFundamental) options.map = static_cast<Model>(model);
  if (model == Any::kEssential)
    options.cameras = {read_matrix(args, "aCamera"), read_matrix(args, "bCamera")};
  return options;
}

// Keypoints with descriptors of any width, bytes or floats.
struct Described {
  std::vector<Keypoint> keypoints;
  std::shared_ptr<const Matrix> descriptors;
  float width;
  float height;
  float pixel;

  explicit Described(const Fields& fields)
      : keypoints(read_keypoints(fields)),
        descriptors(fields.matrix("descriptors")),
        width(static_cast<float>(fields.size("width", 1))),
        height(static_cast<float>(fields.size("height", 1))),
        pixel(fields.real("pixel")) {
    require(descriptors->count() == keypoints.size(), "each keypoint needs a descriptor");
  }
};

Napi::Value match_scene(const Fields& args) {
  const auto work = [a = Described(Fields(args["a"])), b = Described(Fields(args["b"])),
                     framed = args.flag("framed"), ratio = args.real("ratio"),
                     options = SceneOptions{estimate_options(args), args.real("minCoverage")}] {
    const Rows first = a.descriptors->rows(), second = b.descriptors->rows();
    require(first.dims == second.dims && first.dims > 0 && first.element == second.element,
            "both sets of descriptors need one width and type");
    require_finite(first);
    require_finite(second);
    const auto frames = [&](const Described& each) {
      return frames_of(std::span(each.keypoints).first(framed ? each.keypoints.size() : 0));
    };
    // The cells are known to suit SIFT, but not what other detectors give.
    const std::vector<Match> matches =
        match_both_ways(first, second, ratio, framed ? Search::kQuick : Search::kExact);
    return std::pair(
        judge_scene({{a.keypoints, a.width, a.height, a.pixel}, frames(a)},
                    {{b.keypoints, b.width, b.height, b.pixel}, frames(b)}, matches, options),
        matches);
  };
  return run_job(args, work, [](Napi::Env env, const auto& found) {
    return to_scene(env, found.first, found.second);
  });
}

Napi::Value match_steep(const Fields& args) {
  const auto work = [a = Picture(Fields(args["a"])), b = Picture(Fields(args["b"])),
                     sift = sift_options(args), ratio = args.real("ratio"),
                     options = SceneOptions{estimate_options(args), args.real("minCoverage")}] {
    return match_tilted({a.grey().rows(), a.original_width, a.original_height},
                        {b.grey().rows(), b.original_width, b.original_height}, sift, ratio,
                        options);
  };
  return run_job(args, work,
                 [](Napi::Env env, const SceneVerdict& scene) { return to_scene(env, scene, {}); });
}

Napi::Value estimate_geometry(const Fields& args) {
  std::vector<WeightedPair> pairs;
  for (const auto& [a, b] : args.array<std::array<Point, 2>>("points")) {
    require(std::abs(a.x) < 1e9f && std::abs(a.y) < 1e9f && std::abs(b.x) < 1e9f &&
                std::abs(b.y) < 1e9f,
            "points need finite positions");
    pairs.push_back({a, b, 1});
  }
  const auto work = [pairs = std::move(pairs), options = estimate_options(args)] {
    return geometry::estimate(pairs, pairs.size(), 1, 1, options);
  };
  return run_job(args, work, [](Napi::Env env, const geometry::Estimate& found) {
    return to_object(env, {{"verified", found.verified},
                           {"inliers", found.witnesses},
                           {"indices", to_array(env, found.inliers)},
                           {"geometry", to_geometry(env, found)}});
  });
}

Napi::Value warp_picture(const Fields& args) {
  const Canvas canvas{args.size("width", 1), args.size("height", 1),
                      static_cast<uint8_t>(args.size("background"))};
  require(canvas.width < size_t{1} << 24 && canvas.height < size_t{1} << 24,
          "the canvas is too long");
  const auto work = [picture = Picture(Fields(args["picture"])), colour = args.flag("colour"),
                     back = Transform{read_matrix(args, "map").inverse()}, canvas] {
    return warp((colour ? picture.rgb() : picture.grey()).rows(), colour ? 3 : 1, back, canvas);
  };
  return run_job(args, work, to_native_matrix);
}

Napi::Value match_features(const Fields& args) {
  const auto work = [a = read_features(Fields(args["a"])), a_pixel = args.real("aPixel"),
                     b = read_features(Fields(args["b"])), b_pixel = args.real("bPixel"),
                     ratio = args.real("ratio"), flip = args.flag("mirror"),
                     options = verify_options(args)] {
    if (!flip) return verify_features(*a, a_pixel, *b, b_pixel, ratio, options);
    Verdict verdict = verify_features(mirror(*a), a_pixel, *b, b_pixel, ratio, options);
    verdict.unmirror(static_cast<float>(a->width));
    return verdict;
  };
  return run_job(args, work, [](Napi::Env env, const Verdict& verdict) {
    return to_object(env, {{"verdict", to_verdict(env, verdict)},
                           {"indices", to_indices(env, verdict.consensus.inliers)}});
  });
}

}  // namespace

void define_matching(Napi::Object exports) {
  define(exports, "matchFeatures", match_features);
  define(exports, "matchScene", match_scene);
  define(exports, "matchTilted", match_steep);
  define(exports, "estimateGeometry", estimate_geometry);
  define(exports, "warp", warp_picture);
}

}  // namespace vw::bindings
