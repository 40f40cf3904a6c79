#include "remote/backoff.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace funnel::remote {

double backoff_seconds(const Response& response, int failures) {
  thread_local std::minstd_rand random(std::random_device{}());
  const double most = std::min(std::ldexp(0.1, failures), 8.0);
  return response.retry_after + std::uniform_real_distribution(most / 2, most)(random);
}

}  // namespace funnel::remote
