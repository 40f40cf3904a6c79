// A stage of known cost, to stand in for one that is not written yet or to check Funnel itself.
#include <chrono>
#include <ctime>
#include <mutex>
#include <thread>

#include "base/precise_sleep.hpp"
#include "funnel/plugin.hpp"

namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

Microseconds thread_cpu_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

// CPU time, not wall time: a thread that has lost its core gets no work done.
void compute_for(Microseconds amount) {
  const Microseconds end = thread_cpu_time() + amount;
  for (Microseconds left = amount; left.count() > 0; left = end - thread_cpu_time()) {
    // Reading the CPU clock is a system call that invites the scheduler in; real work makes few.
    const auto pause = std::chrono::steady_clock::now() + left;
    while (std::chrono::steady_clock::now() < pause) {
    }
  }
}

class Simulate {
 public:
  struct Shared {
    std::mutex lock;
  };

  static funnel::Declaration declare() {
    constexpr double kOneHour = 3.6e9;
    const auto time = [](const char* name, const char* help) {
      return funnel::Param::number(name, "0", help).range(0, kOneHour);
    };
    return {.stage = "simulate",
            .backend = "cpu",
            .help = "Spends a set time on each item, and passes it on.",
            .flags = FUNNEL_TRAIT_KEEPS_FORMAT | FUNNEL_TRAIT_IGNORES_DATA,
            .takes = FUNNEL_KIND_ANY,
            .takes_memory = FUNNEL_MEMORY_ANY,
            .params = {time("cpu_us", "Microseconds of CPU time per item."),
                       time("wait_us", "Microseconds asleep per item."),
                       time("locked_us",
                            "Microseconds of CPU time per item, under one lock that the stage's "
                            "workers share.")}};
  }

  Simulate(const funnel::Setup& setup, Shared& shared)
      : cpu_(setup.number("cpu_us")),
        wait_(setup.number("wait_us")),
        locked_(setup.number("locked_us")),
        shared_(&shared) {
    funnel::sleep_precisely_on_this_thread();
  }

  void process(const funnel::Call& call) {
    if (cpu_.count() > 0) {
      compute_for(cpu_);
    }
    if (wait_.count() > 0) {
      std::this_thread::sleep_for(wait_);
    }
    if (locked_.count() > 0) {
      const std::scoped_lock lock(shared_->lock);
      compute_for(locked_);
    }
    call.pass_input();
  }

 private:
  Microseconds cpu_;
  Microseconds wait_;
  Microseconds locked_;
  Shared* shared_;
};

}  // namespace

FUNNEL_PLUGIN(Simulate)
