#include "targets/pipeline/engine/suspension.hpp"

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>

#include "base/clock.hpp"
#include "targets/pipeline/engine/stopwatch.hpp"

namespace funnel {

namespace {

sigset_t continue_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCONT);
  return signals;
}

struct SuspensionLog {
  std::mutex mutex;
  std::uint64_t count = 0;
  // When the watching thread last ran, or zero without one.
  double last_seen = 0;
};

// Never destroyed, since the watching thread outlives main.
SuspensionLog& suspension_log() {
  static auto* log = new SuspensionLog;
  return *log;
}

// A frozen process gets no signal, so that shows only as a sleep that is far too long.
void watch_the_clock() {
  constexpr std::chrono::milliseconds kTick(100);
  constexpr double kLongestSleep = 0.6;
  for (;;) {
    const Stopwatch stopwatch;
    std::this_thread::sleep_for(kTick);
    const Clocks slept = stopwatch.elapsed();
    // If the process used CPU time meanwhile, it was not frozen: this thread just had no core.
    const bool frozen = slept.wall - slept.run_queue - slept.process_cpu > kLongestSleep;
    const std::scoped_lock lock(suspension_log().mutex);
    suspension_log().count += frozen ? 1 : 0;
    suspension_log().last_seen = wall_seconds();
  }
}

}  // namespace

void watch_for_suspensions() {
  // A blocked SIGCONT still continues the process, and stays pending without interrupting a plugin.
  const sigset_t signals = continue_signal();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(watch_the_clock).detach();
}

std::uint64_t suspension_count() {
  SuspensionLog& log = suspension_log();
  std::unique_lock lock(log.mutex);
  // Just after a freeze, the watching thread may not have run yet.
  constexpr double kOverdue = 0.5;
  while (log.last_seen > 0 && wall_seconds() - log.last_seen > kOverdue) {
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    lock.lock();
  }
  const sigset_t signals = continue_signal();
  const timespec no_wait{};
  log.count += sigtimedwait(&signals, nullptr, &no_wait) == SIGCONT ? 1 : 0;
  return log.count;
}

}  // namespace funnel
