#include "topics/inference.h"

#include <cmath>

#include "algebra/vectors.h"
#include "runtime/parallel.h"

namespace vw {

TopicInferrer::TopicInferrer(const GibbsSettings& settings, Rows phi, uint64_t seed)
    : settings_(settings), phi_(Matrix::zeros(phi.dims, settings.stride())), seed_(seed) {
  require_intact(phi.count == settings.topics && phi.dims == settings.words,
                 "φ does not fit the model");
  for (size_t topic = 0; topic < phi.count; ++topic) {
    for (size_t word = 0; word < phi.dims; ++word) {
      require_intact(phi.at(topic, word) > 0 && phi.at(topic, word) <= 1,
                     "φ is not a distribution");
      phi_.floats(word)[topic] = phi.at(topic, word);
    }
  }
}

Inference TopicInferrer::infer(Document document, size_t burn_in, size_t samples) const {
  Random random(seed_);
  document.start(settings_, random);
  const simd::Sites sites = document.sites();
  Inference result;
  for (size_t sweep = 0; sweep < burn_in + samples; ++sweep) {
    checkpoint();
    simd::sweep_inferring(settings_, {&sites, 1}, phi_.floats(0), random);
    if (sweep >= burn_in)
      result.samples.insert(result.samples.end(), document.topics.begin(), document.topics.end());
  }
  result.theta = topic_proportions(result.samples, samples, settings_);

  std::vector<uint32_t> votes(settings_.topics);
  for (size_t site = 0; site < sites.count; ++site) {
    Topic& best = document.topics[site];
    for (size_t i = site; i < result.samples.size(); i += sites.count) {
      if (++votes[result.samples[i]] >= votes[best]) best = static_cast<Topic>(result.samples[i]);
    }
    for (size_t i = site; i < result.samples.size(); i += sites.count) votes[result.samples[i]] = 0;
  }
  result.topics = std::move(document.topics);
  return result;
}

double TopicInferrer::complete(Document document, size_t burn_in, size_t samples) const {
  Document seen{{}, divide_up(document.words.size(), 2)};
  for (size_t i = 0; i < document.words.size(); i += 2) seen.words.push_back(document.words[i]);
  const std::vector<float> theta = infer(std::move(seen), burn_in, samples).theta;
  double total = 0;
  for (size_t i = 1; i < document.words.size(); i += 2) {
    require(document.words[i] >= 0 && static_cast<size_t>(document.words[i]) < settings_.words,
            "a word is not in the vocabulary");
    total += std::log(simd::dot(theta.data(), phi_.floats(document.words[i]), theta.size()));
  }
  return total;
}

Matrix window_histograms(std::span<const int32_t> labels, size_t columns, size_t rows,
                         const WindowOptions& options) {
  const auto [bins, side, context] = options;
  require(
      labels.empty() || (columns <= labels.size() && rows <= labels.size() && columns * rows > 0),
      "the labels do not fill their grid");
  const size_t across = labels.empty() ? 0 : divide_up(columns, side);
  const size_t down = labels.empty() ? 0 : divide_up(rows, side);
  Matrix counts = Matrix::zeros(across * down, bins);
  std::vector<float> whole(bins);
  for (size_t i = 0; i < labels.size(); ++i) {
    require(labels[i] >= 0 && static_cast<size_t>(labels[i]) < bins, "a label is out of range");
    ++counts.floats(i / columns % rows / side * across + i % columns / side)[labels[i]];
    ++whole[labels[i]];
  }

  Matrix histograms = Matrix::zeros(counts.count(), bins * (context ? 3 : 1));
  for (size_t window = 0; window < counts.count(); ++window) {
    float* out = histograms.floats(window);
    std::copy_n(counts.floats(window), bins, out);
    if (context) {
      const size_t x = window % across, y = window / across;
      for (size_t j = y - (y > 0); j < std::min(down, y + 2); ++j) {
        for (size_t i = x - (x > 0); i < std::min(across, x + 2); ++i)
          simd::add_scaled(counts.floats(j * across + i), 1, bins, out + bins);
      }
      std::ranges::copy(whole, out + 2 * bins);
    }
    for (size_t part = 0; part < histograms.dims(); part += bins)
      normalise({out + part, bins}, Normalisation::kRoot);
  }
  return histograms;
}

}  // namespace vw
