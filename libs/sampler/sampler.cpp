#include "sampler/sampler.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "base/clock.hpp"
#include "sampler/followed_process.hpp"
#include "sampler/pacer.hpp"

namespace funnel {
namespace {

// On busy cores, a sampler that waits for its turn gets it when the job goes to sleep, and so sees
// too much sleep. From Linux 6.12 on, a thread that asks for short turns gets them sooner.
void ask_for_short_turns() {
  // As in sched_setattr(2).
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
      attributes.policy == SCHED_OTHER) {
    attributes.runtime = 500000;  // In nanoseconds.
    syscall(SYS_sched_setattr, 0, &attributes, 0);
  }
}

}  // namespace

class Sampler::Worker {
 public:
  Worker(std::function<void(const ProcessSample&)> take, double cores) : take_(std::move(take)) {
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &former);
    thread_ = std::thread([this, cores] { run(cores); });
    pthread_sigmask(SIG_SETMASK, &former, nullptr);
  }

  void follow(std::vector<int> pids) {
    const std::scoped_lock lock(mutex_);
    new_pids_ = std::move(pids);
  }

  SamplerOutcome finish() {
    {
      const std::scoped_lock lock(mutex_);
      is_finished_ = true;
    }
    wake_.notify_one();
    if (thread_.joinable()) {
      thread_.join();
    }
    return outcome_;
  }

 private:
  void run(double cores) {
    ask_for_short_turns();
    sampling::Pacer pacer(cores);
    const double start = wall_seconds();
    double cpu_before = thread_cpu_seconds();
    double pause = 0;
    while (wait(pause)) {
      // A much longer gap means that this process was suspended, most likely with the job.
      sample_all((2 * pause) + 0.5);
      const double cpu = thread_cpu_seconds();
      pause = pacer.pause_after(cpu - std::exchange(cpu_before, cpu), wall_seconds() - start);
    }
    processes_.clear();
  }

  // False once it is time to finish.
  bool wait(double seconds) {
    std::unique_lock lock(mutex_);
    if (wake_.wait_for(lock, std::chrono::duration<double>(seconds),
                       [this] { return is_finished_.load(); })) {
      return false;
    }
    const auto pids = std::exchange(new_pids_, std::nullopt);
    lock.unlock();
    if (pids) {
      auto former = std::exchange(processes_, {});
      for (const int pid : *pids) {
        processes_.insert(former.extract(pid));
        processes_.try_emplace(pid, pid);
      }
    }
    return true;
  }

  void sample_all(double longest_seconds) {
    for (auto& [pid, process] : processes_) {
      if (is_finished_) {
        return;
      }
      if (std::optional<ProcessSample> sample = process.sample(finder_, outcome_)) {
        sample->seconds = std::min(sample->seconds, longest_seconds);
        sample->depth = process.deepen(python_ancestors(process));
        take_(*sample);
      }
    }
  }

  [[nodiscard]] int python_ancestors(const sampling::FollowedProcess& process) const {
    int count = 0;
    auto ancestor = processes_.find(process.parent());
    // Bounded, since ids that were reused could form a ring.
    for (std::size_t i = 0; i < processes_.size() && ancestor != processes_.end(); ++i) {
      count += ancestor->second.is_python() ? 1 : 0;
      ancestor = processes_.find(ancestor->second.parent());
    }
    return count;
  }

  std::function<void(const ProcessSample&)> take_;
  std::map<int, sampling::FollowedProcess> processes_;
  sampling::RuntimeFinder finder_;
  SamplerOutcome outcome_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<std::vector<int>> new_pids_;
  std::atomic<bool> is_finished_ = false;
  std::thread thread_;
};

Sampler::Sampler(std::function<void(const ProcessSample&)> take, double cores)
    : worker_(std::make_unique<Worker>(std::move(take), cores)) {}

Sampler::~Sampler() { finish(); }

void Sampler::follow(std::vector<int> pids) { worker_->follow(std::move(pids)); }

SamplerOutcome Sampler::finish() { return worker_->finish(); }

}  // namespace funnel
