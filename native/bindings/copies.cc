// What tells copies of one picture from other pictures.
#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "matching/difference.h"
#include "retrieval/look_alikes.h"
#include "simd/linear.h"

namespace vw::bindings {
namespace {

Napi::Value make_planes(const Fields& args) {
  struct Result {
    std::shared_ptr<const Planes> planes;
    Matrix preview;
    std::vector<float> spectrum;
    bool transparent;
  };
  const size_t side = args.size("previewSide", 1);
  require(side <= 4096, "a preview is small");
  const auto work = [picture = Picture(Fields(args["picture"])), side] {
    const std::optional<Rows> rgb = picture.as_rgb();
    const auto planes = std::make_shared<const Planes>(rgb ? *rgb : picture.rgb().rows());
    const Rows luma = planes->luma.rows();
    return Result{planes, resize(luma, side, side), power_spectrum(luma), picture.is_transparent()};
  };
  return run_job(args, work, [](Napi::Env env, const Result& result) {
    return to_object(env, {{"handle", to_handle(env, result.planes)},
                           {"bytes", result.planes->byte_size()},
                           {"preview", to_array(env, result.preview.rows())},
                           {"spectrum", to_array(env, result.spectrum)},
                           {"transparent", result.transparent}});
  });
}

Napi::Value compare_pictures(const Fields& args) {
  const float slack = args.real("slack"), colour_slack = args.real("colourSlack");
  require(slack >= 0 && slack <= 1 && colour_slack >= 0 && colour_slack <= 1,
          "the slack is a share");
  const auto work = [a = args.handle<const Planes>("a"), b = args.handle<const Planes>("b"), slack,
                     colour_slack] {
    // Chroma is stored at half the size, so its blur is three pixels of the picture.
    return std::array{compare_planes(a->luma.rows(), b->luma.rows(), 1, slack),
                      compare_planes(a->chroma[0].rows(), b->chroma[0].rows(), 1.5, colour_slack),
                      compare_planes(a->chroma[1].rows(), b->chroma[1].rows(), 1.5, colour_slack)};
  };
  return run_job(args, work, [](Napi::Env env, const auto& planes) {
    return to_list(env, planes, [](Napi::Env env, const PlaneDifference& plane) {
      return to_object(env, {{"peak", plane.peak},
                             {"mean", plane.mean},
                             {"typical", plane.typical},
                             {"cells", to_array(env, plane.cells)},
                             {"columns", plane.columns}});
    });
  });
}

Napi::Value look_alikes(const Fields& args) {
  const auto work = [rows = args.matrix("thumbnails"), shapes = args.array<float>("shapes"),
                     closeness =
                         Closeness{args.real("mean"), static_cast<int>(args.size("peak"))}] {
    return label_look_alikes(rows->rows(), shapes, closeness);
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& labels) { return to_array(env, labels); });
}

// The squared distances from one row of a matrix to some others.
Napi::Value row_distances(const Fields& args) {
  const auto work = [matrix = args.matrix("rows"), from = args.size("from"),
                     to = args.array<uint32_t>("to")] {
    const Rows rows = matrix->rows();
    std::vector<float> distances;
    for (const uint32_t other : to) {
      require(from < rows.count && other < rows.count, "a row lies outside its matrix");
      distances.push_back(simd::squared_distance(rows, from, rows, other));
    }
    return distances;
  };
  return run_job(args, work, to_floats);
}

}  // namespace

void define_copies(Napi::Object exports) {
  define(exports, "makePlanes", make_planes);
  define(exports, "comparePictures", compare_pictures);
  define(exports, "lookAlikes", look_alikes);
  define(exports, "rowDistances", row_distances);
}

}  // namespace vw::bindings
