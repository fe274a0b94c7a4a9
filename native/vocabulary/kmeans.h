#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/matrix.h"
#include "runtime/random.h"
#include "vocabulary/quantizer.h"

namespace vw {

enum class Algorithm { kAuto, kLloyd, kMiniBatch, kForest };

struct KMeansOptions {
  size_t k;
  Algorithm algorithm;
  uint64_t seed;
  bool spherical = false;  // Centres are kept at unit length; the caller scales the points.
  bool random_start = false;
  size_t batch_size = 0;
  size_t trees = 4;
  size_t checks = 0;
  double tolerance = 0;
};

// How many points seeding wants to see.
size_t seeding_sample_size(size_t k, size_t row_bytes);

// Scales each row to unit length. Rows of zeros stay so.
Matrix unit_rows(Rows rows);

// k-means as a series of passes. Between batches it keeps only sums for each centre, so the same
// code serves data in memory, which is one batch, and streams of any length.
class KMeans {
 public:
  explicit KMeans(const KMeansOptions& options) : options_(options), random_(options.seed) {}

  void seed_from(Rows points);
  void start_from(Rows centres);

  // One batch of a stream.
  void add(Rows batch);

  // All of the points, the same ones each pass. Knowing that lets it skip most comparisons.
  void add_all(Rows points);

  // Moves the centres to the means of the pass, and those with no points to the worst-served
  // points. Returns whether none has moved, or the pass has gained less than the tolerance.
  bool finish_pass();

  // The nearest centres, exactly unless the algorithm is approximate and the centres many.
  Neighbours assign(Rows batch);

  Rows centres() const { return centres_->rows(); }

 private:
  const Quantizer& quantizer();
  Neighbours assign_roughly(Rows batch);
  void accumulate(Rows batch, const Neighbours& nearest);
  void clear_sums();
  void correct_sums(Rows points, std::span<const int32_t> centres);
  // `centres` are those of the batch's `rows`, or of all its rows.
  void add_to_sums(Rows batch, std::span<const int32_t> centres, int sign,
                   std::span<const uint32_t> rows = {});
  void tally(Rows batch, const Neighbours& nearest);
  void remember_farthest(Rows batch, const std::vector<float>& distances);
  void move_centres();

  KMeansOptions options_;
  Random random_;
  std::shared_ptr<Matrix> centres_;
  std::unique_ptr<Quantizer> quantizer_;  // Over the current centres, once needed.
  std::vector<double> sums_;
  std::vector<uint64_t> counts_;
  size_t passes_ = 0;
  double objective_ = HUGE_VAL;    // The mean squared distance during the last pass.
  std::vector<int32_t> previous_;  // Each point's centre in the last pass of add_all.
  bool moves_are_local_ = false;

  // Of the current pass.
  double total_distance_ = 0;
  uint64_t points_ = 0;
  bool moved_ = false;
  Matrix farthest_;
  std::vector<float> farthest_distances_;
};

// The centres after a few plain passes, for methods that build on k-means.
Matrix cluster(Rows points, size_t k, size_t passes, uint64_t seed);

}  // namespace vw
