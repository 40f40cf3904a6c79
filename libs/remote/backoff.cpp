#include "remote/backoff.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "base/text.hpp"

namespace funnel::remote {

double asked_seconds(const Response& response) {
  // As in "resolvers";r=0;t=55, which says that no request remains for 55 s.
  constexpr std::string_view kUsedUp = ";r=0;t=";
  const auto header = response.headers.find("ratelimit");
  const std::string limit =
      header == response.headers.end() ? "" : replaced(header->second, " ", "");
  const std::size_t found = limit.find(kUsedUp);
  return found == std::string::npos
             ? response.retry_after
             : std::max(response.retry_after, std::strtod(&limit[found + kUsedUp.size()], nullptr));
}

double backoff_seconds(const Response& response, int failures) {
  thread_local std::minstd_rand random(std::random_device{}());
  const double most = std::min(std::ldexp(0.1, failures), 8.0);
  return asked_seconds(response) + std::uniform_real_distribution(most / 2, most)(random);
}

}  // namespace funnel::remote
