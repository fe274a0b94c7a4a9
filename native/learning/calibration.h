#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/matrix.h"

namespace vw {

// What is to be learned. Each class has a machine, except that two exclusive classes share one.
struct Targets {
  size_t classes;
  bool exclusive;               // Each sample has exactly one class.
  std::vector<uint8_t> member;  // By sample and class.
  std::vector<float> weights;   // By class.

  // Each sample's first class, or `classes` if it has none.
  std::vector<int32_t> first_classes = find_first_classes();

  size_t samples() const { return member.size() / classes; }
  size_t machines() const { return exclusive && classes == 2 ? 1 : classes; }
  bool is_positive(size_t sample, size_t machine) const {
    return member[(sample + 1) * classes - machines() + machine] != 0;
  }
  size_t class_of(size_t sample) const { return first_classes[sample]; }

  // An exclusive sample has its class's weight in every machine; otherwise only positives are
  // weighted.
  float weight(size_t sample, size_t machine) const;

 private:
  std::vector<int32_t> find_first_classes() const;
};

// Turns decisions into probabilities: slope × decision + offset goes through a softmax over
// exclusive classes, and otherwise through a sigmoid (Platt 1999).
struct Calibration {
  std::vector<float> slopes;
  std::vector<float> offsets;
  double loss = 0;  // Of the decisions that it was fitted to.

  // `decisions` has a row for each sample, of which `rows` were made by machines that had not seen
  // it.
  static Calibration fit(Rows decisions, std::span<const uint32_t> rows, const Targets& targets);
};

// Scores for every class from one row of decisions: probabilities, or if the calibration is empty
// the decisions themselves.
void to_scores(std::span<const float> decisions, const Calibration& calibration, bool exclusive,
               std::span<float> scores);

}  // namespace vw
