#include <algorithm>

#include "bindings/exclusive.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "bindings/search_method.h"
#include "vocabulary/kmeans.h"
#include "vocabulary/seeding.h"

namespace vw::bindings {
namespace {

Napi::Value to_neighbours(Napi::Env env, const Neighbours& found) {
  return to_object(env, {{"indices", to_array(env, found.indices)},
                         {"distances", to_array(env, found.distances)}});
}

Napi::Value check_rows(const Fields& args) {
  const auto work = [rows = args.matrix("rows"), unit = args.flag("unit")] {
    require_finite(rows->rows());
    if (unit) *rows = unit_rows(rows->rows());
    return true;
  };
  return run_job(args, work, to_nothing);
}

Napi::Value create_quantizer(const Fields& args) {
  auto cells = args.has("cells") ? args.array<int32_t>("cells") : std::vector<int32_t>();
  const auto work = [centres = args.matrix("centres"), cells, partition = args.flag("partition"),
                     forest = args.flag("forest"), trees = args.size("trees", 1),
                     seed = args.size("seed")]() mutable {
    require_finite(centres->rows());
    if (partition && cells.empty() && centres->count() >= kCellsFrom)
      cells = partition_into_cells(centres->rows(), seed);
    auto quantizer = std::make_shared<const Quantizer>(centres, std::move(cells), trees, seed);
    if (forest) quantizer->forest();
    return quantizer;
  };
  return run_job(args, work, [](Napi::Env env, const std::shared_ptr<const Quantizer>& quantizer) {
    const Rows centres = quantizer->centres();
    return to_object(env, {{"quantizer", to_handle(env, quantizer, centres.count * centres.dims)},
                           {"cells", to_array(env, quantizer->cells())}});
  });
}

Napi::Value find_nearest(const Fields& args) {
  const SearchOptions options{search_method(args), args.size("k", 1), args.size("checks")};
  const auto work = [quantizer = args.handle<const Quantizer>("quantizer"),
                     points = args.matrix("points"), options] {
    require_finite(points->rows());
    return quantizer->find(points->rows(), options);
  };
  return run_job(args, work, to_neighbours);
}

Napi::Value create_reservoir(const Fields& args) {
  return to_handle(args.env(), std::make_shared<Exclusive<Reservoir>>(args.size("capacity", 1),
                                                                      args.size("seed")));
}

Napi::Value add_to_reservoir(const Fields& args) {
  return run_on<Reservoir>(
      args, "reservoir",
      [rows = args.matrix("rows")](Reservoir& reservoir) {
        reservoir.add(rows->rows());
        return true;
      },
      to_nothing);
}

Napi::Value take_reservoir(const Fields& args) {
  return run_on<Reservoir>(
      args, "reservoir", [](Reservoir& reservoir) { return reservoir.take(); }, to_native_matrix);
}

Napi::Value seeding_size(const Fields& args) {
  return Napi::Value::From(args.env(),
                           seeding_sample_size(args.size("k", 1), args.size("rowBytes", 1)));
}

Napi::Value create_kmeans(const Fields& args) {
  const KMeansOptions options{.k = args.size("k", 1),
                              .algorithm = args.choice<Algorithm>(
                                  "algorithm", {"auto", "lloyd", "mini-batch", "kd-forest"}),
                              .seed = args.size("seed"),
                              .spherical = args.flag("spherical"),
                              .random_start = args.flag("randomStart"),
                              .batch_size = args.size("batchSize", 1),
                              .trees = args.size("trees", 1),
                              .checks = args.size("checks"),
                              .tolerance = args.number("tolerance")};
  const auto work = [options, rows = args.matrix("rows"), given = args.flag("given")] {
    auto trainer = std::make_shared<Exclusive<KMeans>>(options);
    trainer->use([&](KMeans& kmeans) {
      given ? kmeans.start_from(rows->rows()) : kmeans.seed_from(rows->rows());
    });
    return trainer;
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& trainer) { return to_handle(env, trainer); });
}

Napi::Value add_to_kmeans(const Fields& args) {
  return run_on<KMeans>(
      args, "trainer",
      [rows = args.matrix("rows")](KMeans& kmeans) {
        kmeans.add(rows->rows());
        return true;
      },
      to_nothing);
}

// Ends the pass of a stream, or makes up to `most` whole passes over `all`.
Napi::Value finish_kmeans_passes(const Fields& args) {
  return run_on<KMeans>(
      args, "trainer",
      [all = args.has("all") ? args.matrix("all") : nullptr,
       most = args.size("most", 1)](KMeans& kmeans) {
        for (size_t passes = 1;; ++passes) {
          if (all != nullptr) kmeans.add_all(all->rows());
          const bool converged = kmeans.finish_pass();
          if (converged || passes == most) return std::pair(passes, converged);
        }
      },
      [](Napi::Env env, const auto& result) {
        return to_object(env, {{"passes", result.first}, {"converged", result.second}});
      });
}

Napi::Value assign_to_kmeans(const Fields& args) {
  return run_on<KMeans>(
      args, "trainer",
      [rows = args.matrix("rows")](KMeans& kmeans) {
        Neighbours nearest = kmeans.assign(rows->rows());
        return std::pair(std::move(nearest.indices),
                         std::accumulate(nearest.distances.begin(), nearest.distances.end(), 0.0));
      },
      [](Napi::Env env, const auto& result) {
        return to_object(
            env, {{"assignments", to_array(env, result.first)}, {"totalDistance", result.second}});
      });
}

Napi::Value kmeans_centres(const Fields& args) {
  return run_on<KMeans>(
      args, "trainer",
      [bytes = args.flag("asBytes")](KMeans& kmeans) {
        return bytes ? Matrix::bytes_of(kmeans.centres()) : Matrix::copy_of(kmeans.centres());
      },
      to_native_matrix);
}

}  // namespace

void define_vocabulary(Napi::Object exports) {
  define(exports, "checkRows", check_rows);
  define(exports, "createQuantizer", create_quantizer);
  define(exports, "findNearest", find_nearest);
  define(exports, "createReservoir", create_reservoir);
  define(exports, "addToReservoir", add_to_reservoir);
  define(exports, "takeReservoir", take_reservoir);
  define(exports, "seedingSize", seeding_size);
  define(exports, "createKMeans", create_kmeans);
  define(exports, "addToKMeans", add_to_kmeans);
  define(exports, "finishKMeansPasses", finish_kmeans_passes);
  define(exports, "assignToKMeans", assign_to_kmeans);
  define(exports, "kMeansCentres", kmeans_centres);
}

}  // namespace vw::bindings
