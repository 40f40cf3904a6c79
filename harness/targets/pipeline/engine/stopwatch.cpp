#include "targets/pipeline/engine/stopwatch.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace funnel {

namespace {

// The second number in schedstat. The file is not kept open: a thousand workers would use up the
// usual limit on descriptors.
double run_queue_seconds() {
  const FileDescriptor file(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
  std::array<char, 96> text{};
  if (!file || read(file.get(), text.data(), text.size() - 1) <= 0) {
    return 0;
  }
  const char* second = std::strchr(text.data(), ' ');
  return second == nullptr ? 0 : static_cast<double>(std::strtoull(second, nullptr, 10)) * 1e-9;
}

long sleeps_so_far() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

Stopwatch::Stopwatch() : sleeps_(sleeps_so_far()) {
  start_.run_queue = run_queue_seconds();
  start_.process_cpu = process_cpu_seconds();
  start_.thread_cpu = thread_cpu_seconds();
  start_.wall = wall_seconds();
}

Clocks Stopwatch::elapsed() const {
  Clocks clocks;
  clocks.wall = wall_seconds() - start_.wall;
  // Read the clocks in the same order as at the start, so that the cost of reading cancels between
  // the two.
  const double process_cpu = process_cpu_seconds() - start_.process_cpu;
  const double thread_cpu = thread_cpu_seconds() - start_.thread_cpu;
  clocks.thread_cpu = std::min(thread_cpu, clocks.wall);
  clocks.process_cpu = clocks.thread_cpu + std::max(0.0, process_cpu - thread_cpu);
  clocks.run_queue =
      std::clamp(run_queue_seconds() - start_.run_queue, 0.0, clocks.wall - clocks.thread_cpu);
  if (sleeps_so_far() == sleeps_) {
    clocks.stolen = clocks.wall - clocks.thread_cpu - clocks.run_queue;
  }
  return clocks;
}

}  // namespace funnel
