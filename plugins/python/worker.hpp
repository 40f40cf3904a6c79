// One of an entry's Python processes, and the calls to it.
#pragma once

#include <memory>

#include "code.hpp"
#include "meter.hpp"
#include "shared_buffer.hpp"

namespace funnel::python {

class Worker {
 public:
  Worker(const Setup& setup, const Code& code);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  [[nodiscard]] pid_t pid() const { return process_->pid(); }
  void restart_meter();
  Answer run(const Call& call);

 private:
  Answer item(const Call& call);
  Answer ask_about(const Call& call, const CallRequest& request);
  Answer step(const Call& call);

  const Code* code_;
  SharedBuffer inbox_;
  SharedBuffer outbox_;
  std::unique_ptr<Process> process_;
  Meter meter_;
};

}  // namespace funnel::python
