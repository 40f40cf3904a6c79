// Keeps a stage's requests within what the run may spend.
#pragma once

#include <funnel/plugin.hpp>
#include <string>
#include <vector>

#include "remote/run_state.hpp"
#include "remote/store.hpp"

namespace funnel::remote {

class Limits {
 public:
  // A stage's own parameters, followed by the caps.
  static std::vector<Param> declared_after(std::vector<Param> params);

  // No caps, for the little that the harness lists by itself.
  Limits() = default;
  explicit Limits(const Setup& setup);

  [[nodiscard]] double stall_seconds() const { return read_().stall_seconds; }
  // These two throw once the run has reached the cap.
  void count_request(CountTraffic count, bool is_retry) const;
  void check_bytes() const;

 private:
  [[noreturn]] void end_run(const std::string& cap, const char* param, double value) const;

  RunState (*read_)() = [] { return RunState(); };
  std::string stage_;
  std::uint64_t max_requests_ = 1;
  double max_gigabytes_ = 1;
};

}  // namespace funnel::remote
