#pragma once

#include <memory>

#include "features/features.h"
#include "retrieval/postings.h"
#include "vocabulary/quantizer.h"

namespace vw {

// A text engine finds a posting by its word and any one band: a group of its first signature bits.
constexpr size_t kBands = 4;
constexpr size_t kBandBits = 4;

struct EncodedImage {
  Bytes postings;
  Sketch sketch;
  Bytes margins{};  // For each band of each posting of a query, how likely a match is to share it.
};

// Each centre followed by its mirror image.
Matrix with_mirror_images(Rows centres);

// Turns features into what an index stores and is queried with.
class Encoder {
 public:
  Encoder(std::shared_ptr<const Quantizer> words, SearchMethod method, Rows axes,
          size_t signature_bits, Scoring scoring);

  void warm_up() const { words_->find(Matrix::zeros(1, kDescriptorDims).rows(), {method_, 1, 0}); }

  // An image as it is stored.
  Bytes pack(const Features& features, float pixel) const;

  // A query. Each feature is given to its `assignments` nearest words. TF-IDF counts only the
  // nearest.
  EncodedImage encode(const Features& features, float pixel, size_t assignments) const;

  // A stored image as if it had been flipped left to right.
  EncodedImage mirror(const Postings& postings, const Sketch& sketch) const;

  Scoring scoring() const { return scoring_; }
  size_t word_count() const { return words_->centres().count; }

 private:
  // Calls `each(word, rank, residual, is_last)` with the rotated residuals, word after word.
  template <class Each>
  Sketch assign(const Features& features, float pixel, size_t assignments, const Each& each) const;

  Features reconstruct(const Sketch& sketch) const;

  std::shared_ptr<const Quantizer> words_;
  SearchMethod method_;
  Matrix axes_;
  Matrix axes_by_column_;
  size_t signature_bits_;
  Scoring scoring_;
  bool paired_;  // Word 2i + 1 is the mirror image of word 2i.
};

}  // namespace vw
