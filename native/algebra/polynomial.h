#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace vw {

inline constexpr size_t kMostDegree = 10;

struct Roots {
  size_t count = 0;
  std::array<double, 2 * kMostDegree> values;

  const double* begin() const { return values.data(); }
  const double* end() const { return values.data() + count; }
};

// A polynomial's coefficients come with the constant first.
inline double evaluate(std::span<const double> polynomial, double x) {
  double value = 0;
  for (size_t i = polynomial.size(); i-- > 0;) value = value * x + polynomial[i];
  return value;
}

// The real roots at which the sign changes, in no order. The degree is at most kMostDegree.
Roots real_roots(std::span<const double> polynomial);

}  // namespace vw
