#include "retrieval/encoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "algebra/vectors.h"
#include "runtime/error.h"
#include "runtime/parallel.h"
#include "simd/linear.h"

namespace vw {
namespace {

constexpr size_t kDims = kDescriptorDims;

bool is_paired(Rows centres) {
  if (centres.count % 2 != 0) return false;
  for (size_t word = 0; word < centres.count; word += 2) {
    for (size_t bin = 0; bin < kDims / 2; ++bin) {
      if (centres.at(word, bin) != centres.at(word + 1, mirrored_bin(bin))) return false;
      if (centres.at(word + 1, bin) != centres.at(word, mirrored_bin(bin))) return false;
    }
  }
  return true;
}

// `rank` is 0 for a feature's nearest word. Another view is less likely to fall in a further one.
void append_margins(const float* residual, size_t rank, Bytes& margins) {
  const float scale = 4 / std::sqrt(static_cast<float>(rank + 1));
  for (size_t band = 0; band < kBands; ++band) {
    float least = 255;
    for (size_t bit = 0; bit < kBandBits; ++bit)
      least = std::min(least, scale * std::abs(residual[band * kBandBits + bit]));
    margins.push_back(static_cast<uint8_t>(least));
  }
}

Signature mirrored(Signature signature) {
  return {signature.low, ~signature.high};
}

}  // namespace

Matrix with_mirror_images(Rows centres) {
  require(centres.is_bytes() && centres.dims == kDims, "only SIFT descriptors can be mirrored");
  Matrix both(Element::kByte, 2 * centres.count, kDims);
  for (size_t i = 0; i < centres.count; ++i) {
    both.set_row(2 * i, centres, i);
    mirror_descriptor(centres.bytes(i), both.bytes(2 * i + 1));
  }
  return both;
}

Encoder::Encoder(std::shared_ptr<const Quantizer> words, SearchMethod method, Rows axes,
                 size_t signature_bits, Scoring scoring)
    : words_(std::move(words)),
      method_(method),
      axes_(Matrix::floats_of(axes)),
      axes_by_column_(transpose(axes)),
      signature_bits_(signature_bits),
      scoring_(scoring) {
  require(words_->centres().dims == kDims, "an index needs a vocabulary of 128 dimensions");
  require_intact(axes.count == kDims && axes.dims == kDims,
                 "the signature axes have the wrong shape");
  paired_ = is_paired(words_->centres());
}

template <class Each>
Sketch Encoder::assign(const Features& features, float pixel, size_t assignments,
                       const Each& each) const {
  const Rows centres = words_->centres();
  const Rows descriptors = features.descriptors.rows();
  assignments = std::min(assignments, centres.count);
  const Neighbours nearest = words_->find(descriptors, {method_, assignments, 0});
  const size_t rows = nearest.indices.size();

  Sketch sketch{static_cast<uint32_t>(features.width),
                static_cast<uint32_t>(features.height),
                pixel,
                static_cast<uint32_t>(assignments),
                features.keypoints,
                {nearest.indices.begin(), nearest.indices.end()},
                std::vector<Signature>(rows),
                signature_bits_};
  std::vector<uint64_t> by_word(rows);
  for (size_t row = 0; row < rows; ++row) by_word[row] = uint64_t{sketch.words[row]} << 32 | row;
  std::ranges::sort(by_word);

  constexpr size_t kBlock = 48;
  for (size_t begin = 0; begin < rows; begin += kBlock) {
    const size_t size = std::min(kBlock, rows - begin);
    alignas(kVectorBytes) float residuals[kBlock][kDims];
    alignas(kVectorBytes) float rotated[kBlock][kDims] = {};
    for (size_t i = 0; i < size; ++i) {
      if (begin + i + 8 < rows)
        prefetch(centres.bytes(by_word[begin + i + 8] >> 32), centres.row_bytes());
      const uint64_t item = by_word[begin + i];
      simd::subtract_rows(descriptors, static_cast<uint32_t>(item) / assignments, centres,
                          item >> 32, residuals[i]);
    }
    for (const size_t half : {size_t{0}, kDims / 2})
      simd::multiply_add({residuals[0], kDims}, {axes_by_column_.floats(0) + half, kDims},
                         {size, kDims, signature_bits_ / 2}, rotated[0] + half, kDims);
    for (size_t i = 0; i < size; ++i) {
      const auto row = static_cast<uint32_t>(by_word[begin + i]);
      const uint32_t word = sketch.words[row];
      sketch.signatures[row] = simd::signs_of(rotated[i]);
      each(word, row % assignments, rotated[i],
           begin + i + 1 == rows || by_word[begin + i + 1] >> 32 != word);
    }
  }
  return sketch;
}

Bytes Encoder::pack(const Features& features, float pixel) const {
  return PackedSketch::pack(assign(features, pixel, 1, [](auto...) {}));
}

// Rotation is linear, so the sum of a word's rotated residuals gives its posting.
EncodedImage Encoder::encode(const Features& features, float pixel, size_t assignments) const {
  PostingWriter postings;
  Bytes margins;
  float sum[kDims] = {};
  uint32_t count = 0;
  size_t least_rank = assignments;
  const auto add = [&](uint32_t word, size_t rank, const float* residual, bool is_last) {
    simd::add_scaled(residual, 1, kDims, sum);
    count += rank == 0;
    least_rank = std::min(least_rank, rank);
    if (!is_last) return;
    if (scoring_ == Scoring::kAsmk) {
      postings.add(word, simd::signs_of(sum));
      append_margins(sum, least_rank, margins);
    } else if (count > 0) {
      postings.add(word, count);
    }
    std::ranges::fill(sum, 0.0f);
    count = 0;
    least_rank = assignments;
  };
  Sketch sketch = assign(features, pixel, assignments, add);
  return {postings.finish(), std::move(sketch), std::move(margins)};
}

// The likeliest descriptors: each word's centre, moved a typical distance along its signs.
Features Encoder::reconstruct(const Sketch& sketch) const {
  constexpr float kTypicalResidual = 14;  // Along one axis.
  const size_t count = sketch.keypoints.size();
  Matrix steps(Element::kFloat, count, kDims);
  Matrix values(Element::kFloat, count, kDims);
  for (size_t i = 0; i < count; ++i) {
    words_->centres().copy_row(sketch.words[i], values.floats(i));
    for (size_t axis = 0; axis < kDims; ++axis) {
      const uint64_t bits = axis < 64 ? sketch.signatures[i].low : sketch.signatures[i].high;
      steps.floats(i)[axis] = bits >> axis % 64 & 1 ? kTypicalResidual : -kTypicalResidual;
    }
  }
  simd::multiply_add({steps.floats(0), kDims}, {axes_.floats(0), kDims}, {count, kDims, kDims},
                     values.floats(0), kDims);
  return {sketch.keypoints, Matrix::bytes_of(values.rows()), sketch.width, sketch.height};
}

EncodedImage Encoder::mirror(const Postings& postings, const Sketch& sketch) const {
  require_intact(
      sketch.assignments == 1 &&
          std::ranges::all_of(sketch.words, [&](uint32_t word) { return word < word_count(); }),
      "an image's words are not in the vocabulary");
  if (!paired_) return encode(vw::mirror(reconstruct(sketch)), sketch.pixel, 3);

  Sketch flipped = sketch;
  for (Keypoint& keypoint : flipped.keypoints) keypoint = vw::mirror(keypoint, sketch.width);
  for (uint32_t& word : flipped.words) word ^= 1;
  for (Signature& signature : flipped.signatures) signature = mirrored(signature);

  const std::span<const uint32_t> words = postings.words();
  PostingWriter writer;
  const auto add = [&](size_t i) {
    if (scoring_ == Scoring::kAsmk) {
      writer.add(words[i] ^ 1, mirrored(postings.signature(i)));
    } else {
      writer.add(words[i] ^ 1, postings.count(i));
    }
  };
  for (size_t i = 0; i < words.size(); ++i) {
    // Both words of a pair change places.
    const bool both = i + 1 < words.size() && (words[i] ^ 1) == words[i + 1];
    if (both) add(i + 1);
    add(i);
    i += both;
  }
  return {writer.finish(), std::move(flipped)};
}

}  // namespace vw
