#include "views/document/scale.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace funnel::reporting {

double share_of(double part, double whole) {
  const double share = part / whole;
  return std::isnan(share) ? 0 : std::clamp(share, 0.0, 1.0);
}

Scale Scale::from_zero(double highest, int ticks) {
  highest = highest > 1e-60 && highest < 1e60 ? highest : 1;
  const double least_step = highest / ticks;
  const double power = std::pow(10, std::floor(std::log10(least_step)));
  double step = 10 * power;
  for (const double factor : {5.0, 2.5, 2.0, 1.0}) {
    step = factor * power >= least_step ? factor * power : step;
  }
  Scale scale;
  scale.ticks_ = {0};
  while (scale.ticks_.back() < highest) {
    scale.ticks_.push_back(step * static_cast<double>(scale.ticks_.size()));
  }
  scale.high_ = scale.ticks_.back();
  return scale;
}

Scale Scale::through(std::vector<double> values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  Scale scale;
  if (!values.empty()) {
    scale.low_ = values.front();
    scale.high_ = values.back();
    scale.logarithmic_ = scale.low_ > 0 && scale.high_ > 8 * scale.low_;
  }
  scale.ticks_ = std::move(values);
  return scale;
}

double Scale::place(double value) const {
  return logarithmic_ ? share_of(std::log(value / low_), std::log(high_ / low_))
                      : share_of(value - low_, high_ - low_);
}

std::string tick_text(double value) {
  if (value < 1e3 || value >= 1e12) {
    return fmt::format("{:g}", value);
  }
  if (value < 1e4) {
    return with_commas(value);
  }
  const int thousands = static_cast<int>(std::log10(value)) / 3;
  return fmt::format("{:g}{}", value / std::pow(1e3, thousands), " kMGT"[thousands]);
}

}  // namespace funnel::reporting
