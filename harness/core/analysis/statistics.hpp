#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace funnel {

// What Student's t exceeds with the chance `tail`: by default, the factor for a 95% interval.
// The degrees of freedom are at least 1, and need not be whole.
double student_t(double degrees_of_freedom, double tail = 0.025);

double mean_of(std::span<const double> values);
// Of a sample. Zero for one value.
double variance_of(std::span<const double> values);

// One round's contribution to a ratio, such as seconds over items.
struct Fraction {
  double numerator = 0;
  double denominator = 0;
};

struct Ratio {
  double value = 0;
  // Half the width of the 95% interval, as a share of the value. It takes two rounds.
  std::optional<double> margin;
};

// The sum of the numerators over the sum of the denominators, with rounds as independent samples.
Ratio pooled_ratio(std::span<const Fraction> rounds);

// The same for rounds in the order of time. Correlated neighbours count as fewer independent
// rounds.
Ratio serial_ratio(std::span<const Fraction> rounds);

}  // namespace funnel
