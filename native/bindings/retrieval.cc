#include <algorithm>
#include <cmath>

#include "bindings/images.h"
#include "bindings/jobs.h"
#include "bindings/matching.h"
#include "bindings/module.h"
#include "bindings/search_method.h"
#include "formats/mapped_file.h"
#include "retrieval/embedding_table.h"
#include "retrieval/encoder.h"
#include "retrieval/inverted_file.h"
#include "retrieval/sketch_matcher.h"
#include "runtime/parallel.h"

namespace vw::bindings {
namespace {

Scoring scoring_of(const Fields& args) {
  return args.choice<Scoring>("scoring", {"asmk", "tfidf"});
}

uint32_t version_of(const Fields& args) {
  return static_cast<uint32_t>(args.size("version", 1));
}

std::vector<Key> keys_of(const Fields& args, const char* name) {
  std::vector<Key> keys;
  for (const double key : args.array<double>(name)) {
    require(key >= 0 && key <= 0x1p53, "a key is out of range");
    keys.push_back(static_cast<Key>(key));
  }
  return keys;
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

Napi::Value signature_axes(const Fields& args) {
  return run_job(
      args, [seed = args.size("seed")] { return make_signature_axes(seed); }, to_native_matrix);
}

Napi::Value pair_with_mirrors(const Fields& args) {
  return run_job(
      args, [rows = args.matrix("rows")] { return with_mirror_images(rows->rows()); },
      to_native_matrix);
}

Napi::Value create_encoder(const Fields& args) {
  const auto work = [words = args.handle<const Quantizer>("quantizer"),
                     method = search_method(args), axes = args.matrix("axes"),
                     scoring = scoring_of(args)] {
    return std::make_shared<const Encoder>(words, method, axes->rows(), scoring);
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& encoder) { return to_handle(env, encoder); });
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
    return encoder->mirror(Postings::parse(postings, encoder->scoring(), encoder->word_count()),
                           Sketch::parse(sketch));
  };
  return run_job(args, work, to_encoded);
}

Napi::Value to_inverted_file(Napi::Env env, const std::shared_ptr<const InvertedFile>& file) {
  return to_object(env, {{"handle", to_handle(env, file)},
                         {"postings", file->posting_count()},
                         {"bytes", file->memory_bytes()}});
}

Napi::Value create_inverted_file(const Fields& args) {
  return to_inverted_file(
      args.env(), std::make_shared<const InvertedFile>(scoring_of(args), args.size("words", 1)));
}

// `rows` holds the postings of the images with `keys` end to end, and `ends` where each image's
// stop.
Napi::Value build_lists(const Fields& args) {
  const auto work = [scoring = scoring_of(args), words = args.size("words", 1),
                     keys = keys_of(args, "keys"), rows = args.matrix("rows"),
                     ends = args.array<uint32_t>("ends")] {
    require(ends.size() == keys.size(), "each image needs its postings");
    std::vector<Postings> images;
    size_t begin = 0;
    for (const size_t end : ends) {
      require(begin <= end && end <= rows->byte_size(), "the postings lie outside their matrix");
      images.push_back(Postings::parse({rows->bytes(0) + begin, end - begin}, scoring, words));
      begin = end;
    }
    return std::make_shared<const LiveSegment>(build_segment(keys, images, scoring, words));
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& lists) { return to_handle(env, lists); });
}

// Of the images in the file, those with `keys` are live. The keys ascend.
Napi::Value map_lists(const Fields& args) {
  const auto work = [scoring = scoring_of(args), words = args.size("words", 1),
                     keys = keys_of(args, "keys"), path = args["path"].ToString().Utf8Value(),
                     version = version_of(args)] {
    const auto file = std::make_shared<const MappedFile>(path);
    LiveSegment lists(Segment::parse(file->bytes(), file, version, scoring, words));
    lists.remove_if([&](Key key) { return !std::ranges::binary_search(keys, key); });
    require_intact(lists.live_images == keys.size(), "the stored lists lack some images");
    return std::make_shared<const LiveSegment>(std::move(lists));
  };
  return run_job(args, work,
                 [](Napi::Env env, const auto& lists) { return to_handle(env, lists); });
}

Napi::Value mapping_losses(const Fields& args) {
  return Napi::Value::From(args.env(), MappedFile::losses());
}

Napi::Value serialise_lists(const Fields& args) {
  const auto segment = args.handle<const LiveSegment>("lists")->segment;
  require(segment->memory != nullptr, "the lists are in a file already");
  return to_object(args.env(),
                   {{"head", to_array(args.env(), segment->serialise_head(version_of(args)))},
                    {"block", to_shared_matrix(args.env(), segment->memory)}});
}

Napi::Value change_inverted_file(const Fields& args) {
  const auto file = args.handle<const InvertedFile>("file");
  std::optional<LiveSegment> added;
  if (args.has("added")) added = *args.handle<const LiveSegment>("added");
  const auto work = [file, removed = keys_of(args, "removed"), added] {
    return file->change(removed, added);
  };
  return run_job(args, work, to_inverted_file);
}

std::optional<std::vector<Key>> allowed_of(const Fields& args) {
  return args.has("allowed") ? std::optional(keys_of(args, "allowed")) : std::nullopt;
}

const std::vector<Key>* in_order(std::optional<std::vector<Key>>& keys) {
  if (keys && !std::ranges::is_sorted(*keys)) std::ranges::sort(*keys);
  return keys ? &*keys : nullptr;
}

Napi::Value to_ranking(Napi::Env env, const std::vector<Ranked>& ranking) {
  return to_list(env, ranking, [](Napi::Env env, const Ranked& one) {
    return to_object(env, {{"key", one.key}, {"score", one.score}});
  });
}

Napi::Value search_inverted_file(const Fields& args) {
  const auto work = [file = args.handle<const InvertedFile>("file"),
                     postings = args.array<uint8_t>("postings"), words = args.size("words"),
                     top = args.size("top", 1), allowed = allowed_of(args)]() mutable {
    return file->search({Postings::parse(postings, file->scoring(), file->word_count()), words, top,
                         in_order(allowed)});
  };
  return run_job(args, work, to_ranking);
}

Napi::Value to_table(Napi::Env env, const std::shared_ptr<const EmbeddingTable>& table) {
  return to_object(env, {{"handle", to_handle(env, table)}, {"bytes", table->memory_bytes()}});
}

Napi::Value create_embedding_table(const Fields& args) {
  return to_table(args.env(), std::make_shared<const EmbeddingTable>(args.size("dims", 1)));
}

Napi::Value change_embedding_table(const Fields& args) {
  const auto work = [table = args.handle<const EmbeddingTable>("table"),
                     removed = keys_of(args, "removed"), added = keys_of(args, "added"),
                     rows = args.array<int8_t>("rows")] {
    return table->change(removed, added, rows);
  };
  return run_job(args, work, to_table);
}

Napi::Value search_embedding_table(const Fields& args) {
  const auto work = [table = args.handle<const EmbeddingTable>("table"),
                     query = args.array<int8_t>("query"), top = args.size("top", 1),
                     allowed = allowed_of(args)]() mutable {
    return table->search(query, top, in_order(allowed));
  };
  return run_job(args, work, to_ranking);
}

std::vector<Bytes> byte_strings(const Fields& args, const char* name) {
  std::vector<Bytes> all;
  for (const Napi::Value& each : args.list(name)) all.push_back(copy_array<uint8_t>(each));
  return all;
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
    require(layouts.size() == candidates.size(), "each candidate has a layout");
    Sketch sketch = Sketch::parse(query);
    const auto width = static_cast<float>(sketch.width);
    const SketchMatcher matcher(std::move(sketch));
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
  define(exports, "encode", encode);
  define(exports, "mirrorStored", mirror_stored);
  define(exports, "createInvertedFile", create_inverted_file);
  define(exports, "buildLists", build_lists);
  define(exports, "mapLists", map_lists);
  define(exports, "mappingLosses", mapping_losses);
  define(exports, "serialiseLists", serialise_lists);
  define(exports, "changeInvertedFile", change_inverted_file);
  define(exports, "searchInvertedFile", search_inverted_file);
  define(exports, "createEmbeddingTable", create_embedding_table);
  define(exports, "changeEmbeddingTable", change_embedding_table);
  define(exports, "searchEmbeddingTable", search_embedding_table);
  define(exports, "verifySketches", verify_sketches);
}

}  // namespace vw::bindings
