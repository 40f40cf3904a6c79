// Figures as text, with three significant digits.
#pragma once

#include <string>

namespace funnel {

std::string rate_text(double per_second);
std::string bytes_text(double bytes);
// "53.1 µs", "9.62 ms", "4.2 min".
std::string span_text(double seconds);
// For a column of times, all in the unit that suits its longest: "9.62 ms", "0.05 ms", "<0.01 ms".
std::string span_beside(double longest, double seconds);
std::string percent_text(double share);
// "$0.0123", "$45.60".
std::string dollars_text(double dollars);

}  // namespace funnel
