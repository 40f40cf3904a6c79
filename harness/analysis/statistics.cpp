#include "analysis/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace funnel {

namespace {

// The regularised incomplete beta function, from its hypergeometric series. x is at most a half.
double incomplete_beta(double a, double b, double x) {
  double sum = 1;
  double term = 1;
  for (int index = 0; term > 1e-14 * sum; ++index) {
    term *= x * (a + b + index) / (a + 1 + index);
    sum += term;
  }
  int sign = 0;
  const double log_beta = lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
  return std::exp((a * std::log(x)) + (b * std::log1p(-x)) - log_beta) * sum / a;
}

double chance_above(double t, double freedom) {
  const double x = freedom / (freedom + (t * t));
  return (x < 0.5 ? incomplete_beta(freedom / 2, 0.5, x)
                  : 1 - incomplete_beta(0.5, freedom / 2, 1 - x)) /
         2;
}

}  // namespace

double student_t(double degrees_of_freedom, double tail) {
  // More changes the factor by a thousandth, and the series would be long.
  const double freedom = std::clamp(degrees_of_freedom, 1.0, 1000.0);
  double high = 2;
  while (chance_above(high, freedom) > tail) {
    high *= 2;
  }
  double low = 0;
  while (high - low > 1e-5 * high) {
    const double middle = (low + high) / 2;
    (chance_above(middle, freedom) > tail ? low : high) = middle;
  }
  return high;
}

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) {
    squares += (value - mean) * (value - mean);
  }
  return values.size() < 2 ? 0 : squares / static_cast<double>(values.size() - 1);
}

Ratio pooled_ratio(std::span<const Fraction> rounds) {
  Fraction sum;
  for (const Fraction& round : rounds) {
    sum.numerator += round.numerator;
    sum.denominator += round.denominator;
  }
  if (sum.numerator <= 0 || sum.denominator <= 0) {
    return {};
  }
  Ratio ratio{.value = sum.numerator / sum.denominator};
  if (rounds.size() >= 2) {
    double squares = 0;
    for (const Fraction& round : rounds) {
      squares += std::pow(round.numerator - (ratio.value * round.denominator), 2);
    }
    const auto count = static_cast<double>(rounds.size());
    ratio.margin = student_t(count - 1) * std::sqrt(squares * count / (count - 1)) / sum.numerator;
  }
  return ratio;
}

Ratio serial_ratio(std::span<const Fraction> rounds) {
  Ratio ratio = pooled_ratio(rounds);
  double squares = 0;
  double products = 0;
  double previous = 0;
  for (const Fraction& round : rounds) {
    const double residual = round.numerator - (ratio.value * round.denominator);
    squares += residual * residual;
    products += residual * std::exchange(previous, residual);
  }
  // So few rounds cannot show how alike they are, and would give an interval without bounds.
  constexpr double kLeastIndependent = 4;
  const auto count = static_cast<double>(rounds.size());
  if (ratio.margin && products > 0 && count > kLeastIndependent) {
    const double correlation = products / squares;
    const double independent =
        std::max(count * (1 - correlation) / (1 + correlation), kLeastIndependent);
    *ratio.margin *=
        std::sqrt(count / independent) * student_t(independent - 1) / student_t(count - 1);
  }
  return ratio;
}

}  // namespace funnel
