#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "features/colour_map.h"

namespace vw::bindings {
namespace {

Napi::Value to_bytes(Napi::Env env, const std::vector<uint8_t>& bytes) {
  return to_array(env, bytes);
}

size_t side_of(const Fields& args, const char* name) {
  const size_t side = args.size(name, 1);
  require(side <= 4096, "a map of colours is small");
  return side;
}

// What is masked becomes white, as what is transparent does.
Napi::Value small_picture(const Fields& args) {
  const auto work = [picture = Picture(Fields(args["picture"])), width = side_of(args, "width"),
                     height = side_of(args, "height")] {
    Matrix rgb = picture.rgb(width, height);
    const Mask mask = picture.mask();
    for (size_t y = 0; mask.grey.count > 0 && y < height; ++y) {
      for (size_t x = 0; x < width; ++x) {
        if (!mask.keeps((x + 0.5f) / width, (y + 0.5f) / height))
          std::fill_n(rgb.bytes(y) + 3 * x, 3, 255);
      }
    }
    return rgb;
  };
  return run_job(args, work,
                 [](Napi::Env env, const Matrix& rgb) { return to_array(env, rgb.rows()); });
}

Napi::Value colour_view(const Fields& args) {
  const auto work = [picture = Picture(Fields(args["picture"])), side = side_of(args, "side")] {
    const Box box{-0.5f, -0.5f, static_cast<float>(picture.original_width),
                  static_cast<float>(picture.original_height)};
    const Matrix opacity = picture.opacity();
    const std::array masks{picture.mask(), Mask{opacity.rows()}};
    return ColourMap::of(picture.rgb(side, side).rows(), box, masks).serialise();
  };
  return run_job(args, work, to_bytes);
}

Napi::Value histogram(const Fields& args) {
  const Box box{args.real("x"), args.real("y"), args.real("width"), args.real("height")};
  return run_job(
      args,
      [view = args.array<uint8_t>("view"), box] {
        return colour_histogram(ColourMap::parse(view), box);
      },
      to_bytes);
}

Napi::Value layout(const Fields& args) {
  const auto work = [view = args.array<uint8_t>("view"), cells = side_of(args, "cells")] {
    return ColourMap::parse(view).subject(cells).serialise();
  };
  return run_job(args, work, to_bytes);
}

Napi::Value similarity(const Fields& args) {
  return Napi::Value::From(args.env(), colour_similarity(bytes_of(args["a"]), bytes_of(args["b"])));
}

}  // namespace

void define_colours(Napi::Object exports) {
  define(exports, "smallPicture", small_picture);
  define(exports, "colourView", colour_view);
  define(exports, "colourHistogram", histogram);
  define(exports, "colourLayout", layout);
  define(exports, "colourSimilarity", similarity);
}

}  // namespace vw::bindings
