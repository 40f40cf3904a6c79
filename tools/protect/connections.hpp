// What a job sends to a server outside itself cannot be redirected, on this machine or another. So
// it may connect to one only from Python code whose requests probe/http_requests.py sees.
#pragma once

#include <string>

#include "protect/listeners.hpp"
#include "protect/stopped_call.hpp"

namespace funnel::protect {

bool is_network_allowed();

// A Refusal is thrown before a byte is sent.
class Connections {
 public:
  void note_listening(const StoppedCall& call);
  // For a call that connects or sends to this address.
  void check(StoppedCall& call, const std::string& address);

 private:
  Listeners listeners_;
};

// For a Unix socket that the job did not make. Most serve the system or a driver, and stay open.
void refuse_known_socket(const StoppedCall& call, const std::string& path);

}  // namespace funnel::protect
