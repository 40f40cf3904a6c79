#include "sampler/python_process.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "base/process_files.hpp"

namespace funnel::sampling {

PythonProcess::PythonProcess(const std::string& folder, Address runtime, const Layout& layout)
    : tasks_(folder + "/task/"), python_(folder, runtime, layout) {}

bool PythonProcess::look(ProcessSample& sample) {
  using Change = KernelThread::Change;
  list_threads(sample.time);
  bool has_states = false;
  for (auto next = threads_.begin(); next != threads_.end();) {
    Thread& thread = next->second;
    const double cpu_before = thread.kernel.cpu_seconds();
    const Change change = thread.kernel.poll();
    if (change == Change::gone) {
      next = threads_.erase(next);
      continue;
    }
    ++next;
    bool has_run = false;
    // The counters of a thread that stays on its core move only at the kernel's tick.
    if (change != Change::none || thread.is_stale || thread.last.state == ThreadState::running) {
      if (!std::exchange(has_states, true) && !find_thread_states()) {
        return false;
      }
      has_run = refresh(thread, change == Change::has_run, sample.time);
    }
    thread.ran_at = has_run ? sample.time : thread.ran_at;
    thread.last.still_seconds = sample.time - thread.ran_at;
    thread.last.cpu_seconds = std::max(0.0, thread.kernel.cpu_seconds() - cpu_before);
    if (!thread.is_stale && (thread.last.frames || has_run)) {
      sample.threads.push_back(thread.last);
    }
  }
  sample.is_collecting = is_collecting_;
  return !threads_.empty();
}

void PythonProcess::list_threads(double now) {
  // The folder has a link for each thread, and counting is cheaper than listing.
  struct stat status{};
  if (stat(tasks_.c_str(), &status) == 0 && status.st_nlink == threads_.size() + 2 &&
      !threads_.empty()) {
    return;
  }
  for (const int tid : numbered_entries(tasks_)) {
    const auto [entry, is_new] = threads_.try_emplace(tid, tasks_ + std::to_string(tid));
    if (is_new) {
      entry->second.last.tid = tid;
      entry->second.ran_at = now;
    }
  }
}

bool PythonProcess::find_thread_states() {
  // A second try, since a thread that ends can cut the list short.
  for (int i = 0; i < 2; ++i) {
    thread_states_ = python_.thread_states();
    // The child of a vfork sees the memory of its parent, but has none of those threads.
    if (std::ranges::any_of(threads_, [this](const auto& entry) {
          return thread_states_.contains(entry.second.kernel.inner_tid());
        })) {
      is_collecting_ = python_.is_collecting();
      return true;
    }
  }
  return false;
}

bool PythonProcess::refresh(Thread& thread, bool has_run, double now) {
  ThreadSample& last = thread.last;
  thread.kernel.read_state(last);
  const bool is_running = last.state == ThreadState::running;
  const auto state = thread_states_.find(thread.kernel.inner_tid());
  std::optional<Frames> frames =
      state == thread_states_.end() ? Frames{} : python_.stack(state->second, is_running, now);
  // A thread that seems to have left Python may only have been missed in the list.
  const bool was_stale = thread.is_stale;
  thread.is_stale = !frames || (state == thread_states_.end() && last.frames && !was_stale);
  if (thread.is_stale) {
    return true;
  }
  has_run = has_run || is_running || (last.frames ? *last.frames != *frames : !frames->empty());
  if (has_run) {
    last.frames = frames->empty() ? nullptr : std::make_shared<const Frames>(std::move(*frames));
  }
  return has_run;
}

}  // namespace funnel::sampling
