// Finds the instances of one picture in another.
#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "matching/locating/locate.h"

namespace vw::bindings {
namespace {

using namespace locating;

struct Prepared {
  Template wanted;
  Extent original;
};

Extent original_extent(const Picture& picture) {
  return {static_cast<double>(picture.original_width),
          static_cast<double>(picture.original_height)};
}

// The last byte of each pixel, which is its alpha or the high half of it.
Napi::Value prepare_template(const Fields& args) {
  const auto work = [picture = Picture(Fields(args["picture"]))] {
    const Matrix rgb = picture.rgb();
    Matrix alpha = picture.opacity();
    if (alpha.count() > 0) alpha = resize(alpha.rows(), rgb.dims() / 3, rgb.count());
    return std::make_shared<const Prepared>(
        Prepared{Template(rgb.rows(), std::move(alpha)), original_extent(picture)});
  };
  return run_job(args, work, [](Napi::Env env, const std::shared_ptr<const Prepared>& prepared) {
    const Extent size = prepared->wanted.extent();
    return to_object(env, {{"handle", to_handle(env, prepared)},
                           {"flat", prepared->wanted.is_flat},
                           {"small", std::min(size.width, size.height) < kLeastSide}});
  });
}

Napi::Value locate_template(const Fields& args) {
  const LocateOptions given{{args.number("minScale"), args.number("maxScale")},
                            args.flag("upright"),
                            args.number("minScore"),
                            args.size("maxPlaces", 1)};
  require(given.scales.least > 0 && given.scales.most <= 100 && given.least_score > 0 &&
              given.least_score <= 1 && given.most_places <= 100'000,
          "a setting of the search is out of range");
  const auto work = [prepared = args.handle<const Prepared>("template"),
                     picture = Picture(Fields(args["scene"])), given] {
    const std::optional<Rows> rgb = picture.as_rgb();
    const Pyramids scene(Planes(rgb ? *rgb : picture.rgb().rows()));
    const Transform into = stretching(prepared->original, prepared->wanted.extent());
    const Transform out = stretching(scene.extent, original_extent(picture));
    LocateOptions options = given;
    options.scales.least /= into.h[0] * out.h[0];
    options.scales.most /= into.h[0] * out.h[0];

    std::vector<std::pair<Place, Outline>> results;
    for (Place place : locate(prepared->wanted, scene, options)) {
      place.map = out.after(place.map).after(into);
      const double last = place.map.h[8];
      for (double& entry : place.map.h) entry /= last;
      results.emplace_back(place, outline_of(place.map, prepared->original));
    }
    return results;
  };
  return run_job(args, work, [](Napi::Env env, const auto& results) {
    return to_list(env, results, [](Napi::Env env, const auto& result) {
      const auto& [place, outline] = result;
      const auto to_corner = [](Napi::Env env, Point corner) {
        return to_list(env, std::array{corner.x, corner.y},
                       [](Napi::Env env, float value) { return Napi::Number::New(env, value); });
      };
      return to_object(env, {{"region", to_list(env, outline, to_corner)},
                             {"transform", to_array<double>(env, place.map.h)},
                             {"score", place.score}});
    });
  });
}

}  // namespace

void define_locating(Napi::Object exports) {
  define(exports, "prepareTemplate", prepare_template);
  define(exports, "locateTemplate", locate_template);
}

}  // namespace vw::bindings
