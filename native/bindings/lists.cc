// What a store keeps in memory to rank by: inverted lists, and embeddings.
#include <algorithm>
#include <deque>

#include "bindings/jobs.h"
#include "bindings/module.h"
#include "bindings/scoring.h"
#include "formats/mapped_file.h"
#include "retrieval/embedding_table.h"
#include "retrieval/inverted_file.h"
#include "simd/checksum.h"

namespace vw::bindings {
namespace {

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

Napi::Value to_inverted_file(Napi::Env env, const std::shared_ptr<const InvertedFile>& file) {
  return to_object(env, {{"handle", to_handle(env, file)},
                         {"postings", file->posting_count()},
                         {"bytes", file->memory_bytes()}});
}

Napi::Value create_inverted_file(const Fields& args) {
  return to_inverted_file(
      args.env(), std::make_shared<const InvertedFile>(scoring_of(args), args.size("words", 1)));
}

Napi::Value to_lists(Napi::Env env, const std::shared_ptr<const LiveSegment>& lists) {
  return to_handle(env, lists);
}

Napi::Value start_lists(const Fields& args) {
  return to_handle(args.env(), std::make_shared<SegmentBuilder>(
                                   scoring_of(args), args.size("words", 1), args.size("postings")));
}

Napi::Value add_to_lists(const Fields& args) {
  const auto builder = args.handle<SegmentBuilder>("builder");
  const Key key = args.size("key");
  builder->add(key, bytes_of(args["record"]));
  return args.env().Undefined();
}

// Nothing may be added to the builder afterwards.
Napi::Value build_lists(const Fields& args) {
  const auto work = [builder = args.handle<SegmentBuilder>("builder")] {
    return std::make_shared<const LiveSegment>(builder->build());
  };
  return run_job(args, work, to_lists);
}

Napi::Value merge_lists(const Fields& args) {
  std::vector<LiveSegment> parts;
  for (const Napi::Value& each : args.list("parts"))
    parts.push_back(*from_handle<const LiveSegment>(each));
  require(!parts.empty(), "there are no lists to merge");
  return run_job(
      args, [parts] { return std::make_shared<const LiveSegment>(merge_segments(parts)); },
      to_lists);
}

// Of the images in the file, those with `keys` are live. The keys ascend.
Napi::Value map_lists(const Fields& args) {
  const auto work = [scoring = scoring_of(args), words = args.size("words", 1),
                     keys = keys_of(args, "keys"), path = args["path"].ToString().Utf8Value(),
                     version = version_of(args), checksum = args.size("checksum")] {
    const auto file = std::make_shared<const MappedFile>(path);
    require_intact(simd::crc32(file->bytes(), 0) == checksum, "the stored lists are damaged");
    LiveSegment lists(Segment::parse(file->bytes(), file, version, scoring, words));
    lists.remove_if([&](Key key) { return !std::ranges::binary_search(keys, key); });
    require_intact(lists.live_images == keys.size(), "the stored lists lack some images");
    return std::make_shared<const LiveSegment>(std::move(lists));
  };
  return run_job(args, work, to_lists);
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
  struct Asked {
    Bytes postings;
    size_t top;
    std::optional<std::vector<Key>> allowed;
  };
  std::vector<Asked> asked;
  for (const Napi::Value& each : args.list("queries")) {
    const Fields query(each);
    asked.push_back({query.array<uint8_t>("postings"), query.size("top", 1), allowed_of(query)});
  }
  auto work = [file = args.handle<const InvertedFile>("file"), asked = std::move(asked)]() mutable {
    std::deque<Postings> postings;
    std::vector<Query> queries;
    for (Asked& each : asked)
      queries.push_back({&postings.emplace_back(each.postings, file->scoring(), file->word_count()),
                         each.top, in_order(each.allowed)});
    return file->search(queries);
  };
  return run_job(args, std::move(work), [](Napi::Env env, const auto& rankings) {
    return to_list(env, rankings, to_ranking);
  });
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

}  // namespace

void define_lists(Napi::Object exports) {
  define(exports, "startLists", start_lists);
  define(exports, "addToLists", add_to_lists);
  define(exports, "mergeLists", merge_lists);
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
}

}  // namespace vw::bindings
