#include <algorithm>
#include <cmath>

#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/matching.h"
#include "bindings/module.h"
#include "bindings/scoring.h"
#include "bindings/search_method.h"
#include "retrieval/asmk.h"
#include "retrieval/encoder.h"
#include "retrieval/signature_axes.h"
#include "retrieval/sketch_matcher.h"
#include "runtime/parallel.h"

namespace vw::bindings {
namespace {

std::vector<Bytes> byte_strings(const Fields& args, const char* name) {
  std::vector<Bytes> all;
  for (const Napi::Value& each : args.list(name)) all.push_back(copy_array<uint8_t>(each));
  return all;
}

Napi::Value to_encoded(Napi::Env env, const EncodedImage& image) {
  std::vector<uint32_t> nearest;
  for (size_t row = 0; row < image.sketch.words.size(); row += image.sketch.assignments) {
    nearest.push_back(image.sketch.words[row]);
  }
  std::ranges::sort(nearest);
  return to_object(env, {{"postings", to_array(env, image.postings)},
                         {"sketch", to_array(env, image.sketch.serialise())},
                         {"margins", to_array(env, image.margins)},
                         {"words", std::unique(nearest.begin(), nearest.end()) - nearest.begin()}});
}

size_t signature_bits_of(const Fields& args) {
  const size_t bits = args.size("signatureBits", 16);
  require(bits % 16 == 0 && bits <= kMostSignatureBits, "signatures cannot have that width");
  return bits;
}

Napi::Value signature_axes(const Fields& args) {
  const auto work = [words = args.handle<const Quantizer>("quantizer"),
                     bits = signature_bits_of(args),
                     seed = args.size("seed")] { return make_signature_axes(*words, bits, seed); };
  return run_job(args, work, to_native_matrix);
}

Napi::Value pair_with_mirrors(const Fields& args) {
  return run_job(
      args, [rows = args.matrix("rows")] { return with_mirror_images(rows->rows()); },
      to_native_matrix);
}

Napi::Value create_encoder(const Fields& args) {
  const auto work = [words = args.handle<const Quantizer>("quantizer"),
                     method = search_method(args), axes = args.matrix("axes"),
                     bits = signature_bits_of(args), scoring = scoring_of(args)] {
    return std::make_shared<const Encoder>(words, method, axes->rows(), bits, scoring);
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& encoder) { return to_handle(env, encoder); });
}

Napi::Value pack(const Fields& args) {
  const auto work = [encoder = args.handle<const Encoder>("encoder"),
                     features = read_features(Fields(args["features"])),
                     pixel = args.real("pixel")] { return encoder->pack(*features, pixel); };
  return run_job(args, work,
                 [](Napi::Env env, const Bytes& bytes) { return to_array(env, bytes); });
}

Napi::Value warm_up(const Fields& args) {
  const auto work = [encoder = args.handle<const Encoder>("encoder")] {
    encoder->warm_up();
    return true;
  };
  return run_job(args, work, to_nothing);
}

Napi::Value plain_postings(const Fields& args) {
  const Scoring scoring = scoring_of(args);
  const size_t words = args.size("words", 1);
  const Postings postings(bytes_of(args["record"]), scoring, words);
  const size_t count = postings.words().size();
  return to_object(args.env(),
                   {{"postings", to_array(args.env(), postings.serialise())}, {"words", count}});
}

Napi::Value create_scorer(const Fields& args) {
  const size_t own_size = args.size("ownWords"), words = args.size("words", 1);
  const Postings query(bytes_of(args["postings"]), Scoring::kAsmk, words);
  return to_handle(args.env(), std::make_shared<const AsmkScorer>(query, own_size, words));
}

// It takes microseconds, which is less than copying the record for a job would.
Napi::Value score_record(const Fields& args) {
  const auto scorer = args.handle<const AsmkScorer>("scorer");
  return Napi::Value::From(args.env(), scorer->score(bytes_of(args["record"])));
}

Napi::Value encode(const Fields& args) {
  const Fields given(args["features"]);
  const auto work = [encoder = args.handle<const Encoder>("encoder"),
                     features = read_features(given), pixel = args.real("pixel"),
                     assignments = args.size("assignments", 1), flip = args.flag("mirror")] {
    return flip ? encoder->encode(mirror(*features), pixel, assignments)
                : encoder->encode(*features, pixel, assignments);
  };
  return run_job(args, work, to_encoded);
}

Napi::Value mirror_stored(const Fields& args) {
  const auto work = [encoder = args.handle<const Encoder>("encoder"),
                     postings = args.array<uint8_t>("postings"),
                     sketch = args.array<uint8_t>("sketch")] {
    return encoder->mirror({postings, encoder->scoring(), encoder->word_count()},
                           Sketch::parse(sketch));
  };
  return run_job(args, work, to_encoded);
}

Napi::Value to_evidence(Napi::Env env, const Evidence& evidence) {
  const Appearance& look = evidence.appearance;
  return to_object(env, {{"strength", evidence.strength},
                         {"support", evidence.support},
                         {"coverage", evidence.coverage},
                         {"coloured", look.coloured},
                         {"seen", look.seen},
                         {"replaced", look.replaced},
                         {"recoloured", look.recoloured},
                         {"clashing", look.clashing},
                         {"redrawn", look.redrawn}});
}

// An empty view or layout stands for none.
Napi::Value verify_sketches(const Fields& args) {
  using Result = std::pair<Verdict, Evidence>;
  auto work = [query = args.array<uint8_t>("query"), candidates = byte_strings(args, "candidates"),
               view = args.array<uint8_t>("view"), layouts = byte_strings(args, "layouts"),
               weighs = args.flag("weighs"), flipped = args.flag("mirrored"),
               options = verify_options(args)] {
    require(!layouts.empty() && layouts.size() == candidates.size(), "each candidate has a layout");
    Sketch sketch = Sketch::parse(query);
    const auto width = static_cast<float>(sketch.width);
    const SketchMatcher matcher(std::move(sketch), Sketch::signature_bits_of(candidates[0]));
    const auto photo = view.empty() ? std::nullopt : std::optional(ColourMap::parse(view));
    std::vector<Result> results(candidates.size());
    parallel_blocks(candidates.size(), 8, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        auto& [verdict, evidence] = results[i];
        const Sketch stored = Sketch::parse(candidates[i]);
        const Pairing pairing = matcher.pair_with(stored);
        verdict = SketchMatcher::verify(pairing, options);
        // A search has use only for the appearance.
        if (weighs || (photo && verdict.inlier_count >= options.least_inliers / 2))
          evidence = gather_evidence(pairing, verdict,
                                     {photo ? &*photo : nullptr, layouts[i], flipped ? width : 0});
        if (flipped) verdict.unmirror(width);
      }
    });
    return results;
  };
  return run_job(args, std::move(work), [](Napi::Env env, const std::vector<Result>& results) {
    return to_list(env, results, [](Napi::Env env, const Result& result) {
      const auto& [verdict, evidence] = result;
      return to_object(
          env, {{"verdict",
                 verdict.consensus.inliers.empty() ? env.Undefined() : to_verdict(env, verdict)},
                {"evidence", to_evidence(env, evidence)}});
    });
  });
}

}  // namespace

void define_retrieval(Napi::Object exports) {
  define(exports, "signatureAxes", signature_axes);
  define(exports, "pairWithMirrors", pair_with_mirrors);
  define(exports, "createEncoder", create_encoder);
  define(exports, "warmUp", warm_up);
  define(exports, "pack", pack);
  define(exports, "plainPostings", plain_postings);
  define(exports, "createScorer", create_scorer);
  define(exports, "scoreRecord", score_record);
  define(exports, "encode", encode);
  define(exports, "mirrorStored", mirror_stored);
  define(exports, "verifySketches", verify_sketches);
}

}  // namespace vw::bindings
