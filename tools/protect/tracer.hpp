// Follows every thread of a job with ptrace, and has the redirector decide on the calls that the
// filter stops. If the tracer dies, the kernel kills the job.
#pragma once

#include <sys/user.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "protect/redirector.hpp"

namespace funnel::protect {

class Tracer {
 public:
  struct Listener {
    std::function<void()> on_exec;
    // The job is then killed.
    std::function<void(const std::string&)> on_refusal;
  };

  Tracer(std::string shared_folder, Shortcuts& shortcuts, Listener listener)
      : redirector_(std::move(shared_folder), shortcuts, is_ending_),
        listener_(std::move(listener)) {}

  // The job is not to see this file or folder.
  void hide(const std::string& path) { redirector_.hide(path); }
  // On false, errno says why.
  bool attach(pid_t process);
  // Returns once the job's last process has gone.
  void follow();
  // For any thread.
  void kill_job();

 private:
  struct Thread {
    // Room in its memory for new arguments. Its stack will not do: Go's has no room to spare.
    std::uint64_t scratch = 0;
    // Of a call that runs in a changed form.
    user_regs_struct registers{};
    std::function<long(long)> afterwards;
    bool awaits_scratch = false;
  };

  void on_stop(pid_t id, Thread& thread, int status);
  // Whether the call is to stop again when it returns.
  bool on_call(pid_t id, Thread& thread);
  static void on_return(pid_t id, Thread& thread);

  std::atomic<bool> is_ending_ = false;
  Redirector redirector_;
  Listener listener_;
  // Guards which threads there are.
  std::mutex mutex_;
  std::map<pid_t, Thread> threads_;
};

}  // namespace funnel::protect
