#include "core/analysis/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <utility>

namespace funnel {

double student_t(double degrees_of_freedom, double tail) {
  // Plain doubles are precise enough. A bad argument gives NaN, as arithmetic would.
  namespace policies = boost::math::policies;
  using Policy = policies::policy<policies::promote_double<false>,
                                  policies::domain_error<policies::ignore_error>>;
  const boost::math::students_t_distribution<double, Policy> t(std::max(degrees_of_freedom, 1.0));
  return quantile(complement(t, tail));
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
