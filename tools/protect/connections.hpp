// What a job sends to another machine cannot be redirected. So it may connect to one only from
// Python code whose requests probe/http_requests.py sees.
#pragma once

#include <string>

#include "protect/stopped_call.hpp"

namespace funnel::protect {

// For a call that connects or sends to this address. Throws a Refusal, before a byte is sent.
void refuse_unseen_connection(const StoppedCall& call, const std::string& address);

}  // namespace funnel::protect
