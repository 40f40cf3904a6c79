// A server that Funnel starts for one run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "targets/job/script/script_process.hpp"

namespace funnel {

struct ServerStart {
  std::vector<std::string> command;
  std::string url;
  bool in_place = false;
  bool allow_network = false;
  double timeout_seconds = 0;
  // The run's, in JSON. The server may print the secrets that it is sent.
  std::string config;
};

class ServerProcess {
 public:
  // Starts nothing if the address is taken already. leftovers are as in ScriptPlan.
  ServerProcess(ServerStart start, const std::vector<std::string>& leftovers);
  ~ServerProcess() { ask_to_stop(); }
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;

  void await_answer();
  // Sleeps a moment. Throws if the server has ended, or its time to start has run out.
  void wait_for_start(const std::string& last_failure);
  // Throws an error that ends the run.
  void throw_if_ended();
  // Throws Unprotected.
  void stop();

  [[nodiscard]] int pid() const { return process_->pid(); }

 private:
  bool is_running();
  void ask_to_stop();

  ServerStart start_;
  double deadline_;
  TemporaryFolder folder_{"funnel-server-"};
  std::optional<ScriptProcess> process_;
};

}  // namespace funnel
