#include "bindings/matching.h"

#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/module.h"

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
    const std::vector<Match>& inliers = verdict.consensus.inliers;
    const std::span indices(reinterpret_cast<const uint32_t*>(inliers.data()), 2 * inliers.size());
    return to_object(env,
                     {{"verdict", to_verdict(env, verdict)}, {"indices", to_array(env, indices)}});
  });
}

}  // namespace

void define_matching(Napi::Object exports) {
  define(exports, "matchFeatures", match_features);
}

}  // namespace vw::bindings
