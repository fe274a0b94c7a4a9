#include "matching/transform.h"

#include <cmath>
#include <numbers>

#include "algebra/cholesky.h"
#include "algebra/matrix3.h"

namespace vw {
namespace {

// Centres points and scales them to unit spread, which conditions the equations (Hartley 1997).
std::optional<Transform> normaliser(std::span<const WeightedPair> pairs,
                                    Point WeightedPair::* side) {
  double total = 0, x = 0, y = 0, squares = 0;
  for (const WeightedPair& pair : pairs) {
    const Point p = pair.*side;
    total += pair.weight;
    x += double{pair.weight} * p.x;
    y += double{pair.weight} * p.y;
    squares += pair.weight * (double{p.x} * p.x + double{p.y} * p.y);
  }
  const double variance = (squares - (x * x + y * y) / total) / total;
  if (!(variance > 1e-3)) return std::nullopt;
  const double scale = 1 / std::sqrt(variance);
  return Transform{{scale, 0, -scale * x / total, 0, scale, -scale * y / total, 0, 0, 1}};
}

// Each pair gives two linear equations in the N unknowns; the last entry is the right-hand side.
template <size_t N, class Equations>
std::optional<std::array<double, N>> solve(std::span<const WeightedPair> pairs,
                                           const Transform& from, const Transform& to,
                                           const Equations& equations) {
  double normal[N * N] = {};
  std::array<double, N> solution = {};
  for (const WeightedPair& pair : pairs) {
    const std::array<std::array<double, N + 1>, 2> rows = equations(from(pair.from), to(pair.to));
    for (size_t i = 0; i < N; ++i) {
      const double first = pair.weight * rows[0][i];
      const double second = pair.weight * rows[1][i];
      for (size_t j = 0; j < N; ++j) normal[i * N + j] += first * rows[0][j] + second * rows[1][j];
      solution[i] += first * rows[0][N] + second * rows[1][N];
    }
  }
  if (!cholesky_factor(normal, N, 1e-6)) return std::nullopt;
  cholesky_solve(normal, N, solution.data());
  return solution;
}

std::optional<Transform> fit_normalised(std::span<const WeightedPair> pairs, const Transform& from,
                                        const Transform& to, Model model) {
  if (model == Model::kSimilarity) {
    const auto s = solve<4>(pairs, from, to, [](Point a, Point b) {
      return std::array<std::array<double, 5>, 2>{{{a.x, -a.y, 1, 0, b.x}, {a.y, a.x, 0, 1, b.y}}};
    });
    if (!s) return std::nullopt;
    return Transform{{(*s)[0], -(*s)[1], (*s)[2], (*s)[1], (*s)[0], (*s)[3], 0, 0, 1}};
  }
  Transform fitted;
  const auto fill = [&](const auto& solution) -> std::optional<Transform> {
    if (!solution) return std::nullopt;
    std::ranges::copy(*solution, fitted.h.begin());
    return fitted;
  };
  if (model == Model::kAffine) {
    return fill(solve<6>(pairs, from, to, [](Point a, Point b) {
      return std::array<std::array<double, 7>, 2>{
          {{a.x, a.y, 1, 0, 0, 0, b.x}, {0, 0, 0, a.x, a.y, 1, b.y}}};
    }));
  }
  return fill(solve<8>(pairs, from, to, [](Point a, Point b) {
    return std::array<std::array<double, 9>, 2>{
        {{a.x, a.y, 1, 0, 0, 0, -a.x * b.x, -a.y * b.x, b.x},
         {0, 0, 0, a.x, a.y, 1, -a.x * b.y, -a.y * b.y, b.y}}};
  }));
}

}  // namespace

std::array<float, 4> Transform::derivative(Point p) const {
  const double scale = 1 / depth(p);
  const Point q = (*this)(p);
  return {static_cast<float>((h[0] - h[6] * q.x) * scale),
          static_cast<float>((h[1] - h[7] * q.x) * scale),
          static_cast<float>((h[3] - h[6] * q.y) * scale),
          static_cast<float>((h[4] - h[7] * q.y) * scale)};
}

Transform Transform::inverse() const {
  return {Matrix3{h}.inverse()};
}

Transform Transform::after(const Transform& first) const {
  return {Matrix3{h} * Matrix3{first.h}};
}

Transform similarity_between(const Keypoint& from, const Keypoint& to) {
  const double turn = (to.angle - from.angle) * (std::numbers::pi / 180);
  const double c = to.size / from.size * std::cos(turn);
  const double s = to.size / from.size * std::sin(turn);
  return {{c, -s, to.x - c * from.x + s * from.y, s, c, to.y - s * from.x - c * from.y, 0, 0, 1}};
}

std::optional<Transform> fit_transform(std::span<const WeightedPair> pairs, Model model) {
  const auto from = normaliser(pairs, &WeightedPair::from);
  const auto to = normaliser(pairs, &WeightedPair::to);
  if (!from || !to) return std::nullopt;
  const auto fitted = fit_normalised(pairs, *from, *to, model);
  if (!fitted) return std::nullopt;
  return to->inverse().after(fitted->after(*from));
}

}  // namespace vw
