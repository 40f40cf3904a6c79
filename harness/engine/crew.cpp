#include "engine/crew.hpp"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "util/error.hpp"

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

Crew::Crew(std::size_t threads) : members_(threads) {
  for (std::size_t index = 0; index < threads; ++index) {
    try {
      members_[index].thread = std::thread([this, index] { serve(members_[index], index); });
    } catch (const std::system_error& error) {
      dismiss();
      throw Error(ErrorKind::failed, fmt::format("cannot start thread {} of {}: {}. Lower threads.",
                                                 index + 1, threads, error.what()));
    }
  }
}

Crew::~Crew() { dismiss(); }

void Crew::run(std::size_t first, std::size_t end, const Job& job, const Control& control) {
  std::unique_lock lock(mutex_);
  control_ = &control;
  running_ = end - first;
  for (std::size_t index = first; index < end; ++index) {
    members_[index].job = &job;
    members_[index].wake.notify_one();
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

void Crew::serve(Member& member, std::size_t index) {
  std::unique_lock lock(mutex_);
  while (true) {
    member.wake.wait(lock, [&] { return member.job != nullptr || dismissed_; });
    if (member.job == nullptr) {
      return;
    }
    const Job* job = std::exchange(member.job, nullptr);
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

void Crew::dismiss() {
  {
    const std::scoped_lock lock(mutex_);
    dismissed_ = true;
  }
  for (Member& member : members_) {
    member.wake.notify_one();
    if (member.thread.joinable()) {
      member.thread.join();
    }
  }
}

}  // namespace funnel
