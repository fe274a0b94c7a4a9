#include "matching/geometry/solvers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "algebra/polynomial.h"

namespace vw::geometry {
namespace {

template <size_t N>
using Row = std::array<double, N>;

template <size_t N>
void add_scaled(Row<N>& sum, const Row<N>& term, double scale) {
  for (size_t i = 0; i < N; ++i) sum[i] += scale * term[i];
}

template <size_t N>
double product(const Row<N>& a, const Row<N>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// An orthonormal basis of the matrices that N pairs obey: their equations are made orthonormal, and
// then completed. The completion starts from vectors without structure, since the solvers miss a
// matrix that has no share of the last one, and sideways motion gives matrices full of zeros.
template <size_t N>
std::optional<std::array<Matrix3, 9 - N>> null_space(std::span<const RayPair> sample) {
  static const auto kArbitrary = [] {
    std::array<Matrix3, 9> arbitrary;
    for (size_t i = 0; i < 81; ++i) arbitrary[i / 9][i % 9] = std::sin(static_cast<double>(i * i));
    return arbitrary;
  }();
  std::array<Matrix3, 9> rows = kArbitrary;
  for (size_t i = 0; i < N; ++i) rows[i] = Matrix3::outer(sample[i].b, sample[i].a);
  for (size_t i = 0; i < 9; ++i) {
    const double length = rows[i].norm();
    if (!(length > 1e-9)) return std::nullopt;
    rows[i] = rows[i] * (1 / length);
    for (size_t j = i + 1; j < 9; ++j) add_scaled(rows[j], rows[i], -product(rows[j], rows[i]));
  }
  std::array<Matrix3, 9 - N> basis;
  std::copy(rows.begin() + N, rows.end(), basis.begin());
  return basis;
}

// Polynomials in x, y and z. A monomial is written as its three exponents, in decimal digits, so
// that multiplying is adding. The order of the cubic's is the one that the elimination needs.
using Linear = Row<4>;
using Quadratic = Row<10>;
using Cubic = Row<20>;
constexpr std::array kLinear = {100, 10, 1, 0};
constexpr std::array kQuadratic = {200, 110, 101, 100, 20, 11, 10, 2, 1, 0};
constexpr std::array kCubic = {300, 30,  210, 120, 201, 200, 21, 20, 111, 110,
                               102, 101, 100, 12,  11,  10,  3,  2,  1,   0};

template <auto kTerms, auto kProducts>
void add_product(Row<kProducts.size()>& sum, const Row<kTerms.size()>& a, const Linear& b) {
  static constexpr auto kPlaces = [] {
    std::array<size_t, 4 * kTerms.size()> places;
    for (size_t i = 0; i < places.size(); ++i)
      places[i] = std::ranges::find(kProducts, kTerms[i / 4] + kLinear[i % 4]) - kProducts.begin();
    return places;
  }();
#pragma GCC unroll 40
  for (size_t i = 0; i < kPlaces.size(); ++i) sum[kPlaces[i]] += a[i / 4] * b[i % 4];
}

// For E = x X + y Y + z Z + W: the nine entries of (E Eᵀ - ½ trace(E Eᵀ)) E, and det E.
std::array<Cubic, 10> essential_constraints(const std::array<Matrix3, 4>& basis) {
  Linear e[3][3];
  for (size_t i = 0; i < 36; ++i) e[i / 12][i / 4 % 3][i % 4] = basis[i % 4][i / 4];
  Quadratic square[3][3] = {}, trace = {};
  for (size_t i = 0; i < 3; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      for (size_t k = 0; k < 3; ++k)
        add_product<kLinear, kQuadratic>(square[i][j], e[i][k], e[j][k]);
      square[j][i] = square[i][j];
    }
    add_scaled(trace, square[i][i], 1);
  }
  std::array<Cubic, 10> constraints = {};
  for (size_t i = 0; i < 3; ++i) {
    add_scaled(square[i][i], trace, -0.5);
    for (size_t j = 0; j < 3; ++j) {
      for (size_t k = 0; k < 3; ++k)
        add_product<kQuadratic, kCubic>(constraints[3 * i + j], square[i][k], e[k][j]);
    }
    Quadratic minor = {}, subtracted = {};
    add_product<kLinear, kQuadratic>(minor, e[1][(i + 1) % 3], e[2][(i + 2) % 3]);
    add_product<kLinear, kQuadratic>(subtracted, e[1][(i + 2) % 3], e[2][(i + 1) % 3]);
    add_scaled(minor, subtracted, -1);
    add_product<kQuadratic, kCubic>(constraints[9], minor, e[0][i]);
  }
  return constraints;
}

// Gauss-Jordan elimination of the first ten monomials. Only the last six rows are finished.
bool eliminate(std::array<Cubic, 10>& rows) {
  for (size_t i = 0; i < 10; ++i) {
    std::swap(rows[i],
              *std::ranges::max_element(rows.begin() + i, rows.end(), {},
                                        [i](const Cubic& row) { return std::abs(row[i]); }));
    if (!(std::abs(rows[i][i]) > 1e-14)) return false;
    Cubic pivot = {};
    add_scaled(pivot, rows[i], 1 / rows[i][i]);
    for (size_t j = std::min<size_t>(i, 4); j < 10; ++j) add_scaled(rows[j], pivot, -rows[j][i]);
    rows[i] = pivot;
  }
  return true;
}

template <size_t N, size_t M>
Row<N + M - 1> times(const Row<N>& a, const Row<M>& b) {
  Row<N + M - 1> result = {};
  for (size_t i = 0; i < N; ++i) {
    for (size_t j = 0; j < M; ++j) result[i + j] += a[i] * b[j];
  }
  return result;
}

// The equation x p(z) + y q(z) + r(z) = 0.
struct EquationInZ {
  Row<4> p;
  Row<4> q;
  Row<5> r;

  // The rows lead with m z and with m, for some monomial m, which `with_z` - z `without` cancels.
  EquationInZ(const Cubic& with_z, const Cubic& without) : p{}, q{}, r{} {
    const auto fill = [&](auto& polynomial, size_t constant) {
      for (size_t power = 0; power + 1 < polynomial.size(); ++power) {
        polynomial[power] += with_z[constant - power];
        polynomial[power + 1] -= without[constant - power];
      }
    };
    fill(p, 12);
    fill(q, 15);
    fill(r, 19);
  }

  Vector3 at(double z) const { return {evaluate(p, z), evaluate(q, z), evaluate(r, z)}; }
};

}  // namespace

// det(x A + B) is a cubic, whose middle coefficients follow from its values at 1 and -1.
void solve_seven_points(std::span<const RayPair> sample, std::vector<Matrix3>& models) {
  const auto basis = null_space<7>(sample);
  if (!basis) return;
  const auto& [a, b] = *basis;
  const double cubic = a.determinant(), constant = b.determinant();
  const double above = (b + a).determinant(), below = (b + a * -1).determinant();
  const Row<4> polynomial = {constant, (above - below) / 2 - cubic, (above + below) / 2 - constant,
                             cubic};
  for (const double x : real_roots(polynomial)) models.push_back((a * x + b).unit());
}

// Three equations in (x, y, 1) remain, so their determinant is 0: a polynomial of degree 10 in z.
void solve_five_points(std::span<const RayPair> sample, std::vector<Matrix3>& models) {
  const auto basis = null_space<5>(sample);
  if (!basis) return;
  std::array<Cubic, 10> rows = essential_constraints(*basis);
  if (!eliminate(rows)) return;
  const EquationInZ equations[] = {{rows[4], rows[5]}, {rows[6], rows[7]}, {rows[8], rows[9]}};
  Row<11> determinant = {};
  for (size_t i = 0; i < 3; ++i) {
    const EquationInZ &next = equations[(i + 1) % 3], &last = equations[(i + 2) % 3];
    Row<7> minor = times(next.p, last.q);
    add_scaled(minor, times(next.q, last.p), -1);
    add_scaled(determinant, times(minor, equations[i].r), 1);
  }
  for (const double z : real_roots(determinant)) {
    const Vector3 first = equations[0].at(z), second = equations[1].at(z),
                  third = equations[2].at(z);
    const Vector3 solution =
        std::ranges::max({first.cross(second), second.cross(third), third.cross(first)}, {},
                         [](Vector3 v) { return v.dot(v); });
    const auto& [by_x, by_y, by_z, rest] = *basis;
    models.push_back(
        (by_x * solution.x + by_y * solution.y + (by_z * z + rest) * solution.z).unit());
  }
}

}  // namespace vw::geometry
