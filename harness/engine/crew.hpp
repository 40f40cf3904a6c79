#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace funnel {

// Threads that live as long as a sweep point, and sleep between jobs.
class Crew {
 public:
  using Job = std::function<void(std::size_t thread)>;

  explicit Crew(std::size_t threads);
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  // For a job that goes on until it is told to stop.
  struct Control {
    // Runs on the caller's thread.
    std::function<void()> meanwhile;
    // Called after it, and by any thread whose job fails.
    std::function<void()> stop;
  };

  // Runs the job on the threads [first, end), waits for them all, and rethrows the first failure.
  void run(std::size_t first, std::size_t end, const Job& job, const Control& control = {});

 private:
  struct Member {
    std::condition_variable wake;
    const Job* job = nullptr;
    std::thread thread;
  };

  void serve(Member& member, std::size_t index);
  void dismiss();

  std::mutex mutex_;
  std::condition_variable finished_;
  std::deque<Member> members_;
  const Control* control_ = nullptr;
  std::size_t running_ = 0;
  bool dismissed_ = false;
  std::exception_ptr failure_;
};

}  // namespace funnel
