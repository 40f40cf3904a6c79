#include "targets/pipeline/process/child_main.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "targets/pipeline/engine/suspension.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"
#include "targets/pipeline/process/channel.hpp"
#include "targets/pipeline/process/protocol.hpp"

namespace funnel {

namespace {

class PeersOfSupervisor final : public Peers {
 public:
  std::uint8_t meet(std::uint8_t own_votes) override {
    send_message(kChildSocket, {own_votes});
    const std::optional<Message> votes = receive_message(kChildSocket);
    if (!votes) {
      throw Error(ErrorKind::failed, "the supervisor has gone");
    }
    return votes->at(0);
  }
};

void name_the_stage_on_a_crash() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    blame_this_thread();
    raise(signal);
  };
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS}) {
    sigaction(signal, &action, nullptr);
  }
  std::atexit(blame_this_thread);
}

// A supervisor that is killed outright cannot clean up, and plugins may have processes of their
// own.
void die_with_the_supervisor() {
  // After Ctrl-Z, the thread below could not run.
  prctl(PR_SET_PDEATHSIG, SIGCONT);
  std::thread([] {
    pollfd socket{.fd = kChildSocket, .events = POLLRDHUP, .revents = 0};
    while (poll(&socket, 1, -1) < 0) {
    }
    kill(0, SIGKILL);
  }).detach();
}

// If memory runs out, this is the process to lose.
void volunteer_for_the_oom_killer() {
  if (const FileDescriptor score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)); score) {
    write_all(score.get(), "1000");
  }
}

// Each of a thousand workers may have a file open.
void raise_the_open_file_limit() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace

int child_main() {
  // If a user started it by hand, it would have no activity board, and would kill its caller's
  // process group.
  void* board = getsid(0) != getpid() ? MAP_FAILED
                                      : mmap(nullptr, sizeof(ActivityBoard), PROT_READ | PROT_WRITE,
                                             MAP_SHARED, kChildBoard, 0);
  if (board == MAP_FAILED) {
    std::fputs("funnel: that option is for Funnel's own use\n", stderr);
    return 2;
  }
  close(kChildBoard);
  fcntl(kChildSocket, F_SETFD, FD_CLOEXEC);
  use_activity_board(*static_cast<ActivityBoard*>(board));
  watch_for_suspensions();
  survive_broken_pipes();
  name_the_stage_on_a_crash();
  die_with_the_supervisor();
  volunteer_for_the_oom_killer();
  raise_the_open_file_limit();

  PeersOfSupervisor peers;
  while (const std::optional<Message> request = receive_message(kChildSocket)) {
    const Message reply = answer(*request, peers);
    std::fflush(nullptr);
    // The next point's threads may get other arenas, and could not reuse what these hold.
    malloc_trim(0);
    send_message(kChildSocket, reply);
  }
  kill(0, SIGKILL);
  return 0;
}

}  // namespace funnel
