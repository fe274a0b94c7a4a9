#include <algorithm>
#include <cmath>

#include "algebra/vectors.h"
#include "learning/solvers.h"
#include "learning/svm.h"
#include "runtime/error.h"
#include "runtime/folds.h"
#include "runtime/parallel.h"
#include "runtime/random.h"

namespace vw {
namespace {

// Candidates for C, in units of the inverse of the samples' spread.
constexpr float kUsualCosts[] = {0.03f, 0.3f, 1, 3, 10, 30};
// Cross-validation only compares, and need not converge as far.
constexpr double kTrialTolerance = 0.05;

// A kernel and what all of its solvers share.
class Problem {
 public:
  Problem(Samples samples, const Targets& targets, const SvmOptions& options, size_t solves)
      : kernel(options.kernel, options.gamma, std::move(samples)),
        targets_(targets),
        options_(options),
        diagonal_(kernel.diagonal()) {
    const size_t count = diagonal_.size();
    // A linear solver gains from the Gram matrix only if it is used often, and is the smaller one.
    const bool wanted =
        !is_linear() || (count < 100 * solves && count < 2 * kernel.samples().dims());
    if (wanted && count * count * sizeof(float) <= options.cache_bytes) gram_ = kernel.gram();
  }

  bool is_linear() const { return kernel.kind() == KernelKind::kLinear; }

  // Solvers that compute their own kernel rows run one at a time, to share out no memory but all
  // cores.
  template <class Task>
  void run(size_t tasks, const Task& task) const {
    if (is_linear() || gram_.count() > 0)
      return parallel_blocks_with_progress(tasks, 1, [&](size_t i, size_t) { task(i); });
    for (size_t i = 0; i < tasks; ++i) {
      report_progress(static_cast<double>(i) / static_cast<double>(tasks));
      task(i);
    }
  }

  std::unique_ptr<Solver> make_solver() const {
    return is_linear() ? make_linear_solver(kernel.samples(), gram_, diagonal_, options_.seed)
                       : make_kernel_solver(kernel, gram_, diagonal_, options_.cache_bytes);
  }

  std::vector<float> signed_weights(size_t machine) const {
    std::vector<float> weights(diagonal_.size());
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] = (targets_.is_positive(i, machine) ? 1.0f : -1.0f) * targets_.weight(i, machine);
    return weights;
  }

  const Kernel kernel;

 private:
  const Targets& targets_;
  const SvmOptions& options_;
  std::vector<float> diagonal_;
  Matrix gram_;
};

// Distances come from products, which floats would round away if the data lay far from zero. This
// gives the mean of such data, and nothing for other data.
std::vector<float> distant_centre(Rows rows) {
  constexpr size_t kLookedAt = 64;
  const Matrix some =
      Matrix::gather(rows, Random(0).choose(std::min(kLookedAt, rows.count), rows.count));
  const std::vector<float> mean = mean_row(some.rows());
  std::vector<float> spreads;
  for (size_t i = 0; i < some.count(); ++i)
    spreads.push_back(
        simd::squared_distance(some.rows(), i, Rows::of(mean.data(), 1, rows.dims), 0));
  const bool distant =
      simd::dot(mean.data(), mean.data(), rows.dims) > 8 * std::ranges::min(spreads);
  return distant ? mean_row(rows) : std::vector<float>();
}

std::vector<float> times(std::vector<float> values, float factor) {
  for (float& value : values) value *= factor;
  return values;
}

// For each cost, every held-out sample's decisions.
std::vector<Matrix> cross_validate(const Problem& problem, const Targets& targets,
                                   std::span<const int32_t> fold_of, std::span<const float> costs,
                                   const SvmOptions& options) {
  std::vector<Matrix> decisions;
  for (size_t i = 0; i < costs.size(); ++i)
    decisions.push_back(Matrix::zeros(fold_of.size(), targets.machines()));
  problem.run(targets.machines() * options.folds, [&](size_t task) {
    const size_t machine = task / options.folds;
    const auto held_out = [&](size_t i) {
      return fold_of[i] == static_cast<int32_t>(task % options.folds);
    };
    std::vector<float> weights = problem.signed_weights(machine);
    for (size_t i = 0; i < weights.size(); ++i) weights[i] *= !held_out(i);
    const auto solver = problem.make_solver();
    for (size_t trial = 0; trial < costs.size(); ++trial) {
      solver->solve(times(weights, costs[trial]), std::max(options.tolerance, kTrialTolerance));
      for (size_t i = 0; i < weights.size(); ++i) {
        if (held_out(i)) decisions[trial].floats(i)[machine] = solver->decide(i);
      }
    }
  });
  return decisions;
}

// The mean recall of the classes, or of the two sides of every machine if classes are not
// exclusive.
double mean_recall(const Matrix& decisions, std::span<const uint32_t> rows,
                   const Targets& targets) {
  std::vector<std::pair<double, double>> tallies(2 * targets.classes);
  const auto tally = [&](size_t group, bool right) {
    tallies[group].first += right;
    ++tallies[group].second;
  };
  for (const uint32_t row : rows) {
    const float* own = decisions.floats(row);
    if (targets.exclusive && targets.machines() > 1) {
      tally(targets.class_of(row),
            targets.is_positive(row, std::max_element(own, own + targets.classes) - own));
      continue;
    }
    for (size_t machine = 0; machine < targets.machines(); ++machine) {
      tally(2 * machine + targets.is_positive(row, machine),
            (own[machine] > 0) == targets.is_positive(row, machine));
    }
  }
  std::erase_if(tallies, [](const auto& each) { return each.second == 0; });
  double total = 0;
  for (const auto& [right, count] : tallies)
    total += right / count / static_cast<double>(tallies.size());
  return total;
}

// Chooses C by the loss of the calibrated decisions, which unlike accuracy has no ties to break.
void choose_cost(const Problem& problem, const Targets& targets, std::span<const float> costs,
                 const SvmOptions& options, SvmTraining& result) {
  const std::vector<int32_t> fold_of = assign_folds(targets.first_classes, targets.classes + 1,
                                                    options.folds, options.seed, options.groups);
  std::vector<uint32_t> rows = count_up(0, fold_of.size());
  std::erase_if(rows, [&](uint32_t i) { return fold_of[i] < 0; });
  const std::vector<Matrix> decisions = cross_validate(problem, targets, fold_of, costs, options);
  std::vector<Calibration> fits(costs.size());
  parallel_for(costs.size(),
               [&](size_t i) { fits[i] = Calibration::fit(decisions[i].rows(), rows, targets); });
  size_t best = costs.size() - 1;
  for (size_t i = 0; i < costs.size(); ++i) {
    if (!rows.empty())
      result.trials.push_back({costs[i], mean_recall(decisions[i], rows, targets), fits[i].loss});
    if (fits[i].loss < fits[best].loss) best = i;
  }
  result.cost = costs[best];
  if (options.calibrate) result.model.calibration = fits[best];
}

void keep_support(const Kernel& kernel, Matrix coefficients, SvmModel& model) {
  const Samples& samples = kernel.samples();
  const size_t machines = coefficients.dims();
  if (kernel.kind() == KernelKind::kLinear) {
    Matrix weights = Matrix::zeros(machines, samples.dims());
    parallel_blocks(samples.dims(), 256, [&](size_t first, size_t last) {
      Buffer<float> scratch;
      for (size_t begin = 0; begin < samples.count(); begin += 512) {
        const auto block = samples.block(begin, std::min(samples.count(), begin + 512), first,
                                         last - first, scratch);
        simd::multiply_add({coefficients.floats(begin), 1, machines}, {block.data, block.step},
                           {machines, block.count, last - first}, weights.floats(0) + first,
                           samples.dims());
      }
    });
    model.vectors = Samples(std::move(weights));
    coefficients.truncate(0);
  } else if (kernel.kind() == KernelKind::kPrecomputed) {
    model.vectors = Samples(Matrix::zeros(0, samples.dims()));
  } else {
    std::vector<uint32_t> used = count_up(0, samples.count());
    std::erase_if(used, [&](uint32_t i) {
      return std::all_of(coefficients.floats(i), coefficients.floats(i + 1),
                         [](float c) { return c == 0; });
    });
    model.vectors = samples.gather(used);
    coefficients = Matrix::gather(coefficients.rows(), used);
  }
  model.coefficients = std::make_shared<const Matrix>(Matrix::copy_of(coefficients.rows()));
}

}  // namespace

SvmTraining train_svm(Samples samples, const Targets& targets, const SvmOptions& options) {
  const size_t count = samples.count();
  const size_t machines = targets.machines();
  require(count > 0 && targets.member.size() == count * targets.classes &&
              targets.weights.size() == targets.classes,
          "each sample needs its labels");
  for (size_t i = 0; targets.exclusive && i < count; ++i)
    require(targets.class_of(i) < targets.classes, "a sample has no class");
  require(options.kernel != KernelKind::kPrecomputed ||
              (samples.dims() == count && samples.steps.empty()),
          "a precomputed kernel is a square matrix");

  SvmTraining result{{options.kernel,
                      0,
                      targets.classes,
                      targets.exclusive,
                      {},
                      {},
                      std::vector<float>(machines),
                      {},
                      {}},
                     0,
                     {}};
  if (options.kernel == KernelKind::kRbf && samples.steps.empty()) {
    result.model.origin = distant_centre(samples.matrix->rows());
    if (!result.model.origin.empty()) samples = shifted(samples, result.model.origin);
  }
  const bool validate = options.costs.size() != 1 || options.calibrate;
  const size_t trials = options.costs.empty() ? std::size(kUsualCosts) : options.costs.size();
  const Problem problem(std::move(samples), targets, options,
                        machines * (1 + validate * options.folds * trials));
  result.model.gamma = problem.kernel.gamma();

  std::vector<float> costs = options.costs;
  if (costs.empty())
    costs = times({std::begin(kUsualCosts), std::end(kUsualCosts)},
                  1 / std::max(problem.kernel.spread(), 1e-20f));
  result.cost = costs[0];
  if (validate) choose_cost(problem, targets, costs, options, result);

  Matrix coefficients(Element::kFloat, count, machines);
  problem.run(machines, [&](size_t machine) {
    const auto solver = problem.make_solver();
    solver->solve(times(problem.signed_weights(machine), result.cost), options.tolerance);
    for (size_t i = 0; i < count; ++i)
      coefficients.floats(i)[machine] = static_cast<float>(solver->coefficients[i]);
    result.model.biases[machine] = static_cast<float>(solver->bias);
  });
  keep_support(problem.kernel, std::move(coefficients), result.model);
  return result;
}

}  // namespace vw
