#include "matching/geometry/epipolar.h"

#include <algorithm>
#include <limits>

#include "algebra/cholesky.h"

namespace vw::geometry {
namespace {

using Step = std::array<double, simd::kMostDirections>;

// U diag(1, s, 0) Vᵀ, with rotations U and V (Bartoli and Sturm 2004). A step turns U about three
// axes and V about two, which is all that an essential matrix can do. A fundamental one also turns
// V about the third, and changes s.
struct RankTwo {
  Matrix3 u;
  Matrix3 v;
  double second;

  Matrix3 matrix() const { return u * Matrix3::diagonal(1, second, 0) * v.transposed(); }

  Matrix3 direction(size_t i) const {
    const Matrix3 middle = Matrix3::diagonal(1, second, 0);
    const Matrix3 turn = Matrix3::crossing(Matrix3::identity().row(i % 3));
    const Matrix3 change = i < 3   ? turn * middle
                           : i < 6 ? middle * turn.transposed()
                                   : Matrix3::diagonal(0, 1, 0);
    return u * change * v.transposed();
  }

  RankTwo after(const Step& step) const {
    return {u * Matrix3::rotation({step[0], step[1], step[2]}),
            v * Matrix3::rotation({step[3], step[4], step[5]}), second + step[6]};
  }
};

std::optional<Step> damped_step(const simd::NormalEquations& equations, size_t count,
                                double damping) {
  double matrix[simd::kMostDirections * simd::kMostDirections];
  Step step = {};
  for (size_t i = 0; i < count; ++i) {
    std::copy_n(equations.lower[i], count, &matrix[i * count]);
    matrix[i * count + i] *= 1 + damping;
    step[i] = -equations.gradient[i];
  }
  if (!cholesky_factor(matrix, count, 0)) return std::nullopt;
  cholesky_solve(matrix, count, step.data());
  return step;
}

// For real points, e × b and M a are the same line with the same sign, where e is the epipole
// (Chum, Werner and Matas 2004). The sign of e is arbitrary, so pairs must only agree on it.
class Orientation {
 public:
  explicit Orientation(const Matrix3& matrix)
      : matrix_(matrix),
        epipole_(std::ranges::max(
            {matrix.column(0).cross(matrix.column(1)), matrix.column(1).cross(matrix.column(2)),
             matrix.column(2).cross(matrix.column(0))},
            {}, [](Vector3 v) { return v.dot(v); })) {}

  bool operator()(const RayPair& rays) const {
    return epipole_.cross(rays.b).dot(matrix_ * rays.a) > 0;
  }

 private:
  Matrix3 matrix_;
  Vector3 epipole_;
};

constexpr size_t kVoters = 64;

}  // namespace

EpipolarEstimator::EpipolarEstimator(const Pairs& pairs, const std::optional<Cameras>& cameras,
                                     float tolerance)
    : Estimator(pairs, Relation::kEpipolar, cameras ? 5 : 7, tolerance),
      calibrated_(cameras.has_value()),
      to_a_ray_(Matrix3::diagonal(1 / pairs.spread(), 1 / pairs.spread(), 1)),
      to_b_ray_(to_a_ray_) {
  if (!cameras) return;
  to_a_ray_ = (pairs.from_a() * cameras->a).inverse();
  to_b_ray_ = (pairs.from_b() * cameras->b).inverse();
}

Matrix3 EpipolarEstimator::to_fundamental(const Matrix3& essential) const {
  return to_b_ray_.transposed() * essential * to_a_ray_;
}

Matrix3 EpipolarEstimator::to_essential(const Matrix3& fundamental) const {
  return to_b_ray_.inverse().transposed() * fundamental * to_a_ray_.inverse();
}

Matrix3 EpipolarEstimator::to_map(const Matrix3& between_rays) const {
  return to_b_ray_.inverse() * between_rays * to_a_ray_;
}

Matrix3 EpipolarEstimator::between_rays(const Matrix3& map) const {
  return to_b_ray_ * map * to_a_ray_.inverse();
}

std::vector<RayPair> EpipolarEstimator::rays(std::span<const uint32_t> subset, size_t most) const {
  std::vector<RayPair> all(std::min(most, subset.size()));
  for (size_t i = 0; i < all.size(); ++i) all[i] = rays(subset[i]);
  return all;
}

Pose EpipolarEstimator::pose(const Fit& fit) const {
  return pose_of(to_essential(fit.model), rays(fit.inliers, kVoters));
}

void EpipolarEstimator::solve(std::span<const uint32_t> sample,
                              std::vector<Matrix3>& models) const {
  const std::vector<RayPair> chosen = rays(sample, sample_size);
  (calibrated_ ? solve_five_points : solve_seven_points)(chosen, models);
  std::erase_if(models, [&](const Matrix3& model) {
    return std::ranges::count_if(chosen, Orientation(model)) % std::ssize(chosen) != 0;
  });
  for (Matrix3& model : models) model = to_fundamental(model);
}

// Levenberg-Marquardt on the Sampson error, under Tukey's loss.
Matrix3 EpipolarEstimator::refine(const Matrix3& fundamental, const float* weights, float reach,
                                  int steps) const {
  const size_t count = calibrated_ ? 5 : 7;
  const auto equations_at = [&](const RankTwo& at) {
    simd::Coefficients directions[simd::kMostDirections];
    for (size_t i = 0; i < count; ++i) directions[i] = to_floats(to_fundamental(at.direction(i)));
    return simd::epipolar_equations(to_floats(to_fundamental(at.matrix())), {directions, count},
                                    pairs.arrays(0, pairs.size()), weights, reach * reach);
  };
  const Singular parts(to_essential(fundamental));
  RankTwo current{parts.u, parts.v, calibrated_ ? 1 : parts.values[1] / parts.values[0]};
  simd::NormalEquations equations = equations_at(current);
  for (double damping = 1e-5; steps-- > 0;) {
    const auto step = damped_step(equations, count, damping);
    const RankTwo next = step ? current.after(*step) : current;
    const simd::NormalEquations there = equations_at(next);
    const double gain = there.score - equations.score;
    if (gain > 0) {
      current = next;
      equations = there;
    }
    if (step && std::abs(gain) < 1e-6 * equations.score) break;
    damping = gain > 0 ? std::max(damping / 10, 1e-7) : damping * 30;
  }
  return to_fundamental(current.matrix());
}

Fit EpipolarEstimator::judge(const Matrix3& fundamental, float reach) const {
  std::vector<float> errors = pairs.errors(relation, fundamental);
  const Fit near = pairs.fit(fundamental, errors, reach);
  const auto keep = [&](const auto& is_real) {
    for (const uint32_t i : near.inliers) {
      if (!is_real(rays(i))) errors[i] = std::numeric_limits<float>::infinity();
    }
  };
  if (calibrated_) {
    const double slack = 2 * tolerance * std::max(to_a_ray_[0], to_b_ray_[0]);
    keep([&, found = pose(near)](const RayPair& each) { return found.sees(each, slack); });
  } else {
    const Orientation side(to_essential(fundamental));
    const std::vector<RayPair> voters = rays(near.inliers, kVoters);
    const bool usual = 2 * std::ranges::count_if(voters, side) > std::ssize(voters);
    keep([&](const RayPair& each) { return side(each) == usual; });
  }
  return pairs.fit(fundamental, errors, reach);
}

Fit EpipolarEstimator::improve(const Matrix3& fundamental) const {
  const float* weights = pairs.weights().data();
  const Matrix3 drawn_in = refine(fundamental, weights, 3 * tolerance, 4);
  Fit fit = judge(refine(drawn_in, weights, tolerance, 8), tolerance);
  // The wide reach may have led away from a fit that was right.
  const float before = simd::tally_errors(relation, to_floats(fundamental),
                                          pairs.arrays(0, pairs.size()), tolerance * tolerance)
                           .score;
  if (fit.score >= before) return fit;
  return std::ranges::max(fit, judge(refine(fundamental, weights, tolerance, 8), tolerance), {},
                          &Fit::score);
}

Fit EpipolarEstimator::polish(const Fit& fit) const {
  Matrix3 model = fit.model;
  for (int round = 0; round < 2; ++round) {
    const float reach = noise_reach(pairs.errors(relation, model), fit.inliers, tolerance);
    std::vector<float> weights(pairs.weights().size());
    for (const uint32_t i : judge(model, 2 * reach).inliers) weights[i] = pairs.weights()[i];
    model = refine(model, weights.data(), reach, 20);
  }
  return judge(model, tolerance);
}

// A point's offset from where the plane would put it lies on a line through the epipole.
void ParallaxEstimator::solve(std::span<const uint32_t> sample,
                              std::vector<Matrix3>& models) const {
  const auto line = [&](uint32_t i) { return (plane_ * pairs.a(i)).cross(pairs.b(i)); };
  models.push_back((Matrix3::crossing(line(sample[0]).cross(line(sample[1]))) * plane_).unit());
}

}  // namespace vw::geometry
