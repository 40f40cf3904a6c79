#pragma once

namespace funnel {

// The calling thread's clocks, in seconds, or the difference between two readings.
struct Clocks {
  double wall = 0;
  double thread_cpu = 0;
  double process_cpu = 0;
  // Zero where the kernel keeps no such count.
  double run_queue = 0;
  // Lost to the hypervisor. It can be told from sleep only if the thread never slept.
  double stolen = 0;
};

// Reads the wall clock nearest to the timed code, since the others cost a system call each.
class Stopwatch {
 public:
  Stopwatch();
  [[nodiscard]] Clocks elapsed() const;

 private:
  long sleeps_;
  Clocks start_;
};

}  // namespace funnel
