#include "targets/pipeline/engine/thread_pool.hpp"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace funnel {

namespace {

template <typename Body>
std::exception_ptr failure_of(const Body& body) {
  try {
    body();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

ThreadPool::ThreadPool(std::size_t threads) : threads_(threads) {
  for (std::size_t index = 0; index < threads; ++index) {
    try {
      threads_[index].thread = std::thread([this, index] { serve(threads_[index], index); });
    } catch (const std::system_error& error) {
      stop_threads();
      throw Error(ErrorKind::failed, fmt::format("cannot start thread {} of {}: {}. Lower threads.",
                                                 index + 1, threads, error.what()));
    }
  }
}

ThreadPool::~ThreadPool() { stop_threads(); }

void ThreadPool::run(std::size_t first, std::size_t end, const Job& job, const Control& control) {
  std::unique_lock lock(mutex_);
  control_ = &control;
  running_ = end - first;
  for (std::size_t index = first; index < end; ++index) {
    threads_[index].job = &job;
    threads_[index].wake.notify_one();
  }
  if (control.meanwhile) {
    lock.unlock();
    std::exception_ptr failure = failure_of(control.meanwhile);
    control.stop();
    lock.lock();
    failure_ = failure_ ? failure_ : std::move(failure);
  }
  finished_.wait(lock, [this] { return running_ == 0; });
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void ThreadPool::serve(Thread& own, std::size_t index) {
  std::unique_lock lock(mutex_);
  while (true) {
    own.wake.wait(lock, [&] { return own.job != nullptr || stopping_; });
    if (own.job == nullptr) {
      return;
    }
    const Job* job = std::exchange(own.job, nullptr);
    lock.unlock();
    std::exception_ptr failure = failure_of([&] { (*job)(index); });
    if (failure && control_->stop) {
      control_->stop();
    }
    lock.lock();
    if (!failure_) {
      failure_ = std::move(failure);
    }
    if (--running_ == 0) {
      finished_.notify_one();
    }
  }
}

void ThreadPool::stop_threads() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  for (Thread& own : threads_) {
    own.wake.notify_one();
    if (own.thread.joinable()) {
      own.thread.join();
    }
  }
}

}  // namespace funnel
