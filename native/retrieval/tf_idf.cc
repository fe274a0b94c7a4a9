#include "retrieval/tf_idf.h"

#include <cmath>
#include <numeric>

#include "runtime/parallel.h"
#include "vocabulary/idf.h"

namespace vw {
namespace {

constexpr double kLogUnit = 0x1p-34;

int64_t fixed_log(size_t count) {
  return std::llround(std::log(static_cast<double>(count + 1)) / kLogUnit);
}

std::vector<uint16_t> count_dead(const LiveSegment& part) {
  std::vector<uint16_t> dead(part.segment->starts.size() - 1);
  for (size_t word = 0; word < dead.size(); ++word)
    for (const Posting posting : part.segment->list(word))
      dead[word] += part.removed[posting.image];
  return dead;
}

}  // namespace

const TfIdf::Part* TfIdf::find(const LiveSegment& part) const {
  const auto found = std::ranges::find_if(
      parts_, [&](const Part& each) { return each.segment.lock() == part.segment; });
  return found == parts_.end() ? nullptr : &*found;
}

// Without `earlier` the sums lack these words. With it, they have them at its frequencies.
void TfIdf::add_words(const Segment& segment, std::span<const uint32_t> words, const TfIdf* earlier,
                      std::vector<Sums>& sums) const {
  for (const uint32_t word : words) {
    const __int128 now = logs_[word], then = earlier ? earlier->logs_[word] : 0;
    const Sums step{earlier == nullptr, now - then, now * now - then * then};
    for (const Posting posting : segment.list(word)) {
      if (posting.image >= sums.size()) continue;
      const uint64_t square = uint64_t{posting.summary} * posting.summary;
      sums[posting.image].plain += square * step.plain;
      sums[posting.image].logs += square * step.logs;
      sums[posting.image].squared_logs += square * step.squared_logs;
    }
  }
}

TfIdf::TfIdf(std::span<const LiveSegment> parts, size_t word_count, const TfIdf* earlier)
    : frequencies_(word_count), logs_(word_count), parts_(parts.size()) {
  const auto known = [&](size_t i) { return earlier ? earlier->find(parts[i]) : nullptr; };
  parallel_for(parts.size(), [&](size_t i) {
    parts_[i].segment = parts[i].segment;
    if (parts[i].live_images == parts[i].segment->keys.size()) return;
    parts_[i].removed = parts[i].removed;
    parts_[i].dead = known(i) && known(i)->removed == parts[i].removed
                         ? known(i)->dead
                         : std::make_shared<const std::vector<uint16_t>>(count_dead(parts[i]));
  });
  for (size_t i = 0; i < parts.size(); ++i) {
    images_ += parts[i].live_images;
    const uint32_t* starts = parts[i].segment->starts.data();
    for (size_t word = 0; word < word_count; ++word)
      frequencies_[word] += starts[word + 1] - starts[word];
    for (size_t word = 0; parts_[i].dead && word < word_count; ++word)
      frequencies_[word] -= (*parts_[i].dead)[word];
  }

  std::vector<uint32_t> all(word_count), changed;
  std::iota(all.begin(), all.end(), 0);
  for (const uint32_t word : all) {
    const bool same = earlier && earlier->frequencies_[word] == frequencies_[word];
    logs_[word] = same ? earlier->logs_[word] : fixed_log(frequencies_[word]);
    if (!same) changed.push_back(word);
  }

  const __int128 total = fixed_log(images_);
  parallel_for(parts.size(), [&](size_t i) {
    Part& part = parts_[i];
    if (known(i)) part.sums = known(i)->sums;
    part.sums.resize(parts[i].segment->keys.size());
    add_words(*parts[i].segment, known(i) ? changed : all, known(i) ? earlier : nullptr, part.sums);
    for (const auto& [plain, logs, squared_logs] : part.sums) {
      const __int128 squares = total * total * plain - 2 * total * logs + squared_logs;
      part.norms.push_back(inverse_root(static_cast<double>(squares) * kLogUnit * kLogUnit));
      part.plain_norms.push_back(inverse_root(static_cast<double>(plain)));
    }
  });
}

TfIdf::Scores TfIdf::score(const Postings& query, const Segment& segment, size_t part) const {
  Scores scores{std::vector<float>(segment.number_range()),
                std::vector<float>(segment.number_range())};
  double squares = 0;
  for (size_t i = 0; i < query.words().size(); ++i) {
    const uint32_t word = query.words()[i];
    const auto count = static_cast<float>(query.summary(i));
    const float idf = inverse_document_frequency(images_, frequencies_[word]);
    const float weight = count * idf * idf;
    squares += double{weight} * count;
    for (const Posting posting : segment.list(word)) {
      scores.main[posting.image] += weight * posting.summary;
      scores.tie_break[posting.image] += count * posting.summary;
    }
  }
  const float norm = inverse_root(squares);
  for (size_t image = 0; image < segment.keys.size(); ++image) {
    scores.main[image] = std::min(1.0f, scores.main[image] * (norm * parts_[part].norms[image]));
    scores.tie_break[image] *= parts_[part].plain_norms[image];
  }
  return scores;
}

}  // namespace vw
