#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/random.h"

// One sweep of the collapsed Gibbs sampler. With counts that leave out the site, φ the topic's
// share of its word, n the document's count and m the number of neighbours with that topic:
//   LDA   p ∝ φ (n + α)
//   MRF   p ∝ φ exp(σ m)
//   MTRF  as MRF where the site's topic is also a neighbour's, and as LDA elsewhere.
namespace vw::simd {

enum class Prior { kLda, kMrf, kMtrf };

using Topic = uint16_t;

struct GibbsSettings {
  Prior prior;
  size_t topics;
  size_t words;
  float alpha;
  float beta;
  float sigma;

  // Rows by topic are padded with zeros to this length, and aligned.
  size_t stride() const { return (topics + 15) / 16 * 16; }
};

// The words of a document, row by row on a grid, and their current topics.
struct Sites {
  const int32_t* words;
  Topic* topics;
  size_t count;
  size_t columns;
};

// `counts` has a row for each word, and `totals` their sum. Both include the documents' topics.
void sweep_learning(const GibbsSettings& settings, std::span<const Sites> documents,
                    int32_t* counts, int32_t* totals, Random& random);

// `phi` has a row for each word, and stays as it is.
void sweep_inferring(const GibbsSettings& settings, std::span<const Sites> documents,
                     const float* phi, Random& random);

}  // namespace vw::simd
