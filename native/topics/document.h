#pragma once

#include <algorithm>
#include <vector>

#include "runtime/error.h"
#include "simd/gibbs.h"

namespace vw {

using simd::GibbsSettings;
using simd::Topic;

// Words on a grid, row by row, or in a plain list, which is a grid of one row.
struct Document {
  std::vector<int32_t> words;
  size_t columns;
  std::vector<Topic> topics{};

  // Checks the document, and gives each site a random topic.
  void start(const GibbsSettings& settings, Random& random) {
    // Its counts are kept in floats.
    require(words.size() <= size_t{1} << 24, "a document has over 16 million words");
    require(words.empty() || (columns > 0 && words.size() % columns == 0),
            "the words do not fill their grid");
    require(std::ranges::all_of(words,
                                [&](int32_t word) {
                                  return word >= 0 && static_cast<size_t>(word) < settings.words;
                                }),
            "a word is not in the vocabulary");
    topics.resize(words.size());
    for (Topic& topic : topics)
      topic = static_cast<Topic>((random.next() >> 32) * settings.topics >> 32);
  }

  simd::Sites sites() { return {words.data(), topics.data(), words.size(), columns}; }
};

// θ = (n + α) / (N + Kα), for topics that hold `samples` draws of every site.
template <class Topics>
std::vector<float> topic_proportions(const Topics& topics, size_t samples,
                                     const GibbsSettings& settings) {
  std::vector<size_t> counts(settings.topics);
  for (const auto topic : topics) ++counts[topic];
  const double prior = double{settings.alpha} * static_cast<double>(samples);
  const double total =
      static_cast<double>(topics.size()) + prior * static_cast<double>(settings.topics);
  std::vector<float> theta;
  for (const size_t count : counts)
    theta.push_back(static_cast<float>((static_cast<double>(count) + prior) / total));
  return theta;
}

}  // namespace vw
