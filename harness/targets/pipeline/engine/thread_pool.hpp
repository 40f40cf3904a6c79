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
class ThreadPool {
 public:
  using Job = std::function<void(std::size_t thread)>;

  explicit ThreadPool(std::size_t threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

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
  struct Thread {
    std::condition_variable wake;
    const Job* job = nullptr;
    std::thread thread;
  };

  void serve(Thread& own, std::size_t index);
  void stop_threads();

  std::mutex mutex_;
  std::condition_variable finished_;
  std::deque<Thread> threads_;
  const Control* control_ = nullptr;
  std::size_t running_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
};

}  // namespace funnel
