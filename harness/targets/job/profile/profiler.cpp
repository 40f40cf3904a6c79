#include "targets/job/profile/profiler.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/subprocess.hpp"
#include "system/machine/machine.hpp"
#include "targets/job/profile/messages.hpp"
#include "targets/job/profile/recorded_steps.hpp"

namespace funnel {

std::string python_path_with_probe() {
  const std::string site =
      this_program().parent_path().parent_path() / "lib/funnel/python/funnel_probe/site";
  const char* given = std::getenv("PYTHONPATH");
  return given == nullptr || *given == '\0' ? site : site + ':' + given;
}

Profiler::Profiler(bool keeps_spans)
    : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)),
      builder_(keeps_spans),
      sampler_(
          [this](const ProcessSample& sample) {
            const std::scoped_lock lock(mutex_);
            builder_.add_sample(sample);
          },
          read_machine("/").usable_cores) {
  // The kernel picks an abstract name, which leaves no file behind even if Funnel is killed.
  sockaddr_un address{.sun_family = AF_UNIX};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const int on = 1;
  if (setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      bind(socket_.get(), generic, sizeof address.sun_family) != 0 ||
      getsockname(socket_.get(), generic, &length) != 0) {
    return;
  }
  variables_["PYTHONPATH"] = python_path_with_probe();
  variables_["FUNNEL_PROBE_SOCKET"] = &address.sun_path[1];

  // Signals are for the main thread, which passes them on to the job.
  sigset_t all;
  sigset_t former;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &former);
  thread_ = std::thread([this] { receive(); });
  pthread_sigmask(SIG_SETMASK, &former, nullptr);
}

void Profiler::record_steps(int steps) {
  variables_["FUNNEL_PROBE_STEPS"] =
      std::to_string(steps) + ':' + recordings_.emplace("funnel-steps-").path().string();
}

void Profiler::receive() {
  std::string buffer(std::size_t{1} << 18U, '\0');
  while (true) {
    iovec body{buffer.data(), buffer.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
    msghdr message{.msg_iov = &body,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    const ssize_t bytes = TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &message, 0));
    // After a shutdown, and once the queue is empty, there is no sender.
    if (bytes < 0 || message.msg_controllen == 0) {
      return;
    }
    // Any user can write to an abstract socket.
    ucred sender{};
    std::memcpy(&sender, control.data() + CMSG_LEN(0), sizeof sender);
    if (const std::scoped_lock lock(mutex_); sender.uid == getuid() && !is_cut_off_) {
      add_probe_message({buffer.data(), static_cast<std::size_t>(bytes)}, sender.pid, builder_);
    }
  }
}

const ScriptProfile& Profiler::cut_off() {
  const SamplerOutcome outcome = sampler_.finish();
  const std::scoped_lock lock(mutex_);
  is_cut_off_ = true;
  builder_.profile().sampler = outcome;
  return builder_.finish();
}

const ScriptProfile& Profiler::finish() {
  sampler_.finish();
  if (thread_.joinable()) {
    shutdown(socket_.get(), SHUT_RD);
    thread_.join();
  }
  socket_ = {};
  if (recordings_) {
    builder_.profile().recorded = recorded_steps_in(recordings_->path());
    recordings_.reset();
  }
  return cut_off();
}

}  // namespace funnel
