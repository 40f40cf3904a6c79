// Puts the probe into a command's Python interpreters, and collects what it sends.
#pragma once

#include <map>
#include <string>
#include <thread>

#include "base/files.hpp"
#include "core/spec/script_profile.hpp"

namespace funnel {

inline constexpr const char* kProbeNeeds =
    "That needs Python 3.8 or later, started without -I, -E or -S, and with PYTHONPATH passed on.";

std::string python_path_with_probe();

class ProbeReceiver {
 public:
  // If it cannot listen, there are no variables, and the profile stays empty.
  ProbeReceiver();
  ~ProbeReceiver() { finish(); }
  ProbeReceiver(const ProbeReceiver&) = delete;
  ProbeReceiver& operator=(const ProbeReceiver&) = delete;

  // To add to the command's environment.
  [[nodiscard]] const std::map<std::string, std::string>& variables() const { return variables_; }
  // Stops listening. Probes that are still running then turn themselves off.
  const ScriptProfile& finish();

 private:
  void receive();

  FileDescriptor socket_;
  std::map<std::string, std::string> variables_;
  ScriptProfile profile_;
  std::thread thread_;
};

}  // namespace funnel
