// Numbers on the command line. Each rejects what does not fit, and names the flag.
#pragma once

#include <string>

namespace funnel {

double parsed_number(const std::string& typed, const std::string& flag, double min, double max);
// From 1.
int parsed_count(const std::string& typed, const std::string& flag, int max);
// US dollars an hour, above zero. It may start with "$".
double parsed_price(const std::string& typed, const std::string& flag);

}  // namespace funnel
