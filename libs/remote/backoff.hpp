#pragma once

#include "remote/connection.hpp"

namespace funnel::remote {

// The wait that the server asks for, in Retry-After or RateLimit. Zero if it asks for none.
double asked_seconds(const Response& response);

// How long to wait after this response, when `failures` others came in a row before it. That is
// 0.05 to 0.1 s at first, and doubles up to 4 to 8 s. It is drawn at random, so that workers do not
// all return at once, and comes on top of asked_seconds, which has no bound.
double backoff_seconds(const Response& response, int failures);

// Whether the server asks for fewer requests.
inline bool is_throttled(const Response& response) {
  return response.status == 429 || response.status == 503;
}

}  // namespace funnel::remote
