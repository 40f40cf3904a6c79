// What a worker's process has used, turned into reports on each call.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/files.hpp"
#include "funnel/plugin.hpp"

namespace funnel::python {

enum class Reads : std::uint8_t {
  ignored,
  // Those that the kernel does not charge to storage came from memory.
  counted,
  // They may have come from anywhere.
  uncertain
};

class Meter {
 public:
  Meter(pid_t pid, Reads reads);

  // The worker gives its own CPU time: another process's clock lags while it runs.
  void restart(std::int64_t cpu_ns);
  // absent_ns is the time in the call for which the worker is known to have had no core.
  void report(const Call& call, std::int64_t cpu_ns, std::int64_t absent_ns);

 private:
  struct Totals {
    std::int64_t cpu_ns = 0;
    std::int64_t queued_ns = 0;
    std::int64_t read_bytes = 0;
    std::int64_t storage_bytes = 0;
  };
  [[nodiscard]] Totals read(std::int64_t cpu_ns) const;

  Reads reads_;
  FileDescriptor schedstat_;
  FileDescriptor io_;
  Totals last_;
};

}  // namespace funnel::python
