#include "base/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "base/text.hpp"

namespace funnel {

std::string rate_text(double per_second) {
  if (per_second < 100) {
    return fmt::format("{:.3g}", per_second);
  }
  // Three digits are all that a measurement supports.
  const double unit = std::pow(10, std::floor(std::log10(per_second)) - 2);
  return with_commas(std::round(per_second / unit) * unit);
}

std::string bytes_text(double bytes) {
  constexpr std::array kUnits{"B", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) {
    bytes /= 1000;
  }
  return fmt::format("{:.3g} {}", bytes, kUnits.at(unit));
}

std::string span_text(double seconds) {
  if (!std::isfinite(seconds) || seconds <= 0) {
    return seconds == 0 ? "0" : "unknown";
  }
  for (const auto& [name, unit, below] : {std::tuple{"ns", 1e-9, 999.5},
                                          {"µs", 1e-6, 999.5},
                                          {"ms", 1e-3, 999.5},
                                          {"s", 1.0, 120.0},
                                          {"min", 60.0, 120.0}}) {
    if (seconds / unit < below) {
      return rate_text(seconds / unit) + " " + name;
    }
  }
  return rate_text(seconds / 3600) + " h";
}

std::string span_beside(double longest, double seconds) {
  const auto [name, unit] = longest < 1e-3 ? std::pair{"µs", 1e-6}
                            : longest < 1  ? std::pair{"ms", 1e-3}
                                           : std::pair{"s", 1.0};
  if (!std::isfinite(seconds) || seconds <= 0) {
    return span_text(seconds);
  }
  const int decimals = longest / unit < 100 ? 2 : 1;
  const double step = std::pow(10, -decimals);
  return fmt::format("{}{:.{}f} {}", seconds / unit < step / 2 ? "<" : "",
                     std::max(seconds / unit, step), decimals, name);
}

std::string percent_text(double share) {
  return share < 0.0095 ? fmt::format("{:.1f}%", share * 100) : fmt::format("{:.0f}%", share * 100);
}

std::string dollars_text(double dollars) {
  if (dollars >= 1000) {
    return "$" + with_commas(dollars);
  }
  const int decimals = std::clamp(2 - static_cast<int>(std::floor(std::log10(dollars))), 2, 9);
  return fmt::format("${:.{}f}", dollars, decimals);
}

}  // namespace funnel
