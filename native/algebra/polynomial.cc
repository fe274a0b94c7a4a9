#include "algebra/polynomial.h"

#include <algorithm>
#include <cmath>

namespace vw {
namespace {

using Coefficients = std::array<double, kMostDegree + 1>;

// Newton's method, which halves the interval whenever a step would leave it.
double root_between(std::span<const double> polynomial, double low, double high, bool rising,
                    double last_step) {
  double x = (low + high) / 2;
  for (int step = 0; step < 60; ++step) {
    double value = 0, slope = 0;
    for (size_t i = polynomial.size(); i-- > 0;) {
      slope = slope * x + value;
      value = value * x + polynomial[i];
    }
    ((value > 0) == rising ? high : low) = x;
    const double next = x - value / slope;
    const bool inside = next >= low && next <= high;
    if (inside && std::abs(next - x) < last_step) return next;
    x = inside ? next : (low + high) / 2;
  }
  return x;
}

// Those from -1 to 1, ascending. Between two roots of its derivative a polynomial has at most one.
Roots small_roots(std::span<const double> polynomial, double last_step) {
  Roots roots;
  if (polynomial.size() < 2) return roots;
  Coefficients derivative;
  for (size_t i = 1; i < polynomial.size(); ++i)
    derivative[i - 1] = static_cast<double>(i) * polynomial[i];
  Roots ends = small_roots(std::span(derivative).first(polynomial.size() - 1), 1e-4);
  ends.values[ends.count++] = 1;
  double low = -1;
  bool was_positive = evaluate(polynomial, low) > 0;
  for (const double high : ends) {
    const bool positive = evaluate(polynomial, high) > 0;
    if (positive != was_positive)
      roots.values[roots.count++] = root_between(polynomial, low, high, positive, last_step);
    low = high;
    was_positive = positive;
  }
  return roots;
}

}  // namespace

// The large roots are the reciprocals of the small ones of the reversed polynomial.
Roots real_roots(std::span<const double> polynomial) {
  constexpr double kLastStep = 1e-9;
  Roots roots = small_roots(polynomial, kLastStep);
  Coefficients reversed;
  std::ranges::reverse_copy(polynomial, reversed.begin());
  for (const double root : small_roots(std::span(reversed).first(polynomial.size()), kLastStep)) {
    if (root != 0) roots.values[roots.count++] = 1 / root;
  }
  return roots;
}

}  // namespace vw
