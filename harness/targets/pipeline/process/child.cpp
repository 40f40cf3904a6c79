#include "targets/pipeline/process/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/subprocess.hpp"
#include "system/machine/load.hpp"
#include "targets/pipeline/process/suspects.hpp"

namespace funnel {

namespace {

Traffic ended_traffic;
std::set<const ActivityBoard*> live_boards;

void add_to(Traffic& traffic, const ActivityBoard& board) {
  traffic.requests += board.requests;
  traffic.retries += board.retries;
  traffic.bytes += board.bytes;
}

[[noreturn]] void fail_to_start() {
  throw Error(ErrorKind::failed, "cannot start the process that runs plugins: " + errno_text());
}

// Renumbers a descriptor so that it cannot clash with those that the child is given.
FileDescriptor moved_up(int fd) {
  const FileDescriptor original(fd);
  FileDescriptor copy(fcntl(fd, F_DUPFD_CLOEXEC, kChildBoard + 1));
  if (!copy) {
    fail_to_start();
  }
  return copy;
}

pid_t start_child(const std::filesystem::path& program, int socket, int board,
                  const RankHooks& hooks) {
  const FileDescriptor no_input = moved_up(open("/dev/null", O_RDONLY | O_CLOEXEC));
  // What a plugin prints must not end up in --json output. In a session of its own, the child does
  // not get Ctrl-C, and one kill ends its whole group.
  const std::optional<pid_t> pid =
      spawn({program, kChildArgument}, {.environment = hooks.environment,
                                        .redirections = {{no_input.get(), STDIN_FILENO},
                                                         {STDERR_FILENO, STDOUT_FILENO},
                                                         {socket, kChildSocket},
                                                         {board, kChildBoard}},
                                        .new_session = true});
  if (!pid) {
    fail_to_start();
  }
  return *pid;
}

std::vector<pid_t> own_children() {
  std::istringstream pids(
      read_file(fmt::format("/proc/self/task/{}/children", getpid())).value_or(""));
  return {std::istream_iterator<pid_t>(pids), std::istream_iterator<pid_t>()};
}

// Our own, whose children we inherited through exec, and that of a server that we started.
std::set<pid_t> sessions_so_far() {
  std::set<pid_t> sessions{getsid(0)};
  for (const pid_t pid : own_children()) {
    sessions.insert(getsid(pid));
  }
  return sessions;
}

// A process that left the child's group comes to this one when its parent dies. False if none did.
bool kill_orphans(const std::set<pid_t>& spared_sessions) {
  bool found = false;
  for (const pid_t pid : own_children()) {
    if (!spared_sessions.contains(getsid(pid))) {
      kill(pid, SIGKILL);
      found = true;
    }
  }
  return found;
}

}  // namespace

Child::Child(const std::filesystem::path& program, const RankHooks& hooks)
    : hooks_(&hooks), earlier_sessions_(sessions_so_far()), oom_kills_(read_oom_kills()) {
  prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL);
  signal(SIGCHLD, SIG_DFL);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_to_start();
  }
  socket_ = FileDescriptor(ends[0]);
  const FileDescriptor childs_end = moved_up(ends[1]);
  // A reply that stops half-way must not block for ever.
  const timeval stall{.tv_sec = 10, .tv_usec = 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &stall, sizeof stall);

  const FileDescriptor board = moved_up(memfd_create("funnel-activity", MFD_CLOEXEC));
  void* mapped = ftruncate(board.get(), sizeof(ActivityBoard)) != 0
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(ActivityBoard), PROT_READ | PROT_WRITE, MAP_SHARED,
                            board.get(), 0);
  if (mapped == MAP_FAILED) {
    fail_to_start();
  }
  board_ = static_cast<ActivityBoard*>(mapped);
  const Traffic earlier = traffic_so_far();
  board_->earlier_requests = earlier.requests;
  board_->earlier_bytes = earlier.bytes;
  live_boards.insert(board_);
  pid_ = start_child(program, childs_end.get(), board.get(), hooks);
  suspend_along(pid_);
}

Child::~Child() {
  kill_and_reap();
  add_to(ended_traffic, *board_);
  live_boards.erase(board_);
  munmap(board_, sizeof(ActivityBoard));
}

Traffic traffic_so_far() {
  Traffic traffic = ended_traffic;
  add_to(traffic, own_board());
  for (const ActivityBoard* board : live_boards) {
    add_to(traffic, *board);
  }
  return traffic;
}

Message Child::ask(const Message& request, double timeout_seconds, const Tick& tick) {
  constexpr int kTickMilliseconds = 200;

  // Time is counted in ticks, so that a suspended supervisor does not take its child for hung.
  double waited = 0;
  double looked = 0;
  Suspects suspects(*board_, waited);
  for (bool alive = send_message(socket_.get(), request); alive;) {
    const double start = wall_seconds();
    pollfd socket{.fd = socket_.get(), .events = POLLIN, .revents = 0};
    const bool readable = poll(&socket, 1, kTickMilliseconds) > 0;
    throw_if_interrupted();
    if (hooks_->pulse) {
      hooks_->pulse();
    }
    waited += std::min(wall_seconds() - start, 1.0);
    if (readable) {
      std::optional<Message> message = receive_message(socket_.get());
      if (!message) {
        break;
      }
      if (message->size() != kMeetingBytes || !hooks_->meet) {
        return std::move(*message);
      }
      alive = send_message(socket_.get(), {hooks_->meet(message->front())});
      if (waited < looked + (kTickMilliseconds / 1e3)) {
        continue;
      }
    }
    looked = waited;
    suspects.look(waited);
    if (const std::optional<Error> hang = suspects.find_hang(waited, timeout_seconds)) {
      throw Error(*hang);
    }
    memory_.check(hooks_->ranks_on_host);
    tick(read_text(board_->progress));
    // A process that the child forked keeps the socket open.
    alive = !has_exited();
  }
  const int status = kill_and_reap();
  tick(read_text(board_->progress));
  throw suspects.explain_death(status, read_oom_kills() > oom_kills_);
}

bool Child::has_exited() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int Child::kill_and_reap() {
  if (pid_ == 0) {
    return 0;
  }
  suspend_along(0);
  kill(-pid_, SIGKILL);
  int childs_status = 0;
  // A process stuck in a driver or on a dead mount cannot be waited for.
  const double deadline = wall_seconds() + 5;
  while (wall_seconds() < deadline) {
    int status = 0;
    const pid_t reaped = waitpid(-1, &status, WNOHANG);
    if (reaped == pid_) {
      childs_status = status;
    } else if (reaped < 0 ||
               (reaped == 0 && !kill_orphans(earlier_sessions_) && kill(-pid_, 0) != 0)) {
      break;
    } else if (reaped == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  pid_ = 0;
  return childs_status;
}

}  // namespace funnel
