#include "prepare/workers.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace funnel::prepare {

namespace {

// So that a worker has its next task while the parent waits for a core or a disk.
constexpr std::size_t kTasksPerWorker = 3;
constexpr double kSecondsToFinish = 2;

bool receive(int socket, void* target, std::size_t bytes) {
  for (std::size_t filled = 0; filled < bytes;) {
    const ssize_t got = read(socket, static_cast<char*>(target) + filled, bytes - filled);
    if (got > 0) {
      filled += got;
    } else if (got == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

template <typename Plain>
bool transmit(int socket, const Plain& value) {
  return write_all(socket, {reinterpret_cast<const char*>(&value), sizeof value});
}

// It never returns or unwinds: the objects on its stack are the parent's.
[[noreturn]] void serve(int socket, const Workers::Work& work) noexcept {
  for (std::size_t task = 0; receive(socket, &task, sizeof task);) {
    const double start = wall_seconds();
    Outcome outcome = work(task);
    outcome.facts.seconds = wall_seconds() - start;
    outcome.facts.content_bytes = outcome.content.size();
    if (!transmit(socket, outcome.facts) || !write_all(socket, outcome.content)) {
      break;
    }
  }
  _exit(0);
}

int kill_and_reap(pid_t pid) {
  kill(pid, SIGKILL);
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

Workers::~Workers() {
  for (const Worker& worker : workers_) {
    if (worker.pid > 0) {
      kill_and_reap(worker.pid);
    }
  }
}

void Workers::run(std::size_t count, const Take& take, const std::function<void()>& tick) {
  // This bounds the images that wait in memory behind a slow one.
  const std::size_t most_ahead = (2 * kTasksPerWorker * workers_.size()) + 32;
  const auto is_busy = [](const Worker& worker) { return !worker.tasks.empty(); };
  double deadline = 0;
  for (std::size_t taken = 0; taken < count;) {
    if (!is_interrupted()) {
      hand_out(std::min(count, taken + most_ahead));
      deadline = wall_seconds() + kSecondsToFinish;
    } else if (wall_seconds() > deadline || std::ranges::none_of(workers_, is_busy)) {
      break;
    }
    collect();
    for (; finished_.contains(taken); ++taken) {
      take(taken, finished_.extract(taken).mapped());
    }
    tick();
  }
  for (auto& [task, outcome] : finished_) {
    take(task, outcome);
  }
}

void Workers::start(Worker& worker) {
  std::array<int, 2> ends{};
  const pid_t parent = getpid();
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) {
    worker.socket = FileDescriptor(ends[0]);
    const FileDescriptor theirs(ends[1]);
    worker.pid = fork();
    if (worker.pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) {
        _exit(0);
      }
      serve(theirs.get(), work_);
    }
  }
  if (worker.pid <= 0) {
    throw Error(ErrorKind::failed,
                "cannot start a worker: " + errno_text() + ". Try fewer --threads.");
  }
}

void Workers::hand_out(std::size_t end) {
  for (std::size_t depth = 0; depth < kTasksPerWorker; ++depth) {
    for (Worker& worker : workers_) {
      if (returned_tasks_.empty() && next_task_ >= end) {
        return;
      }
      if (worker.tasks.size() > depth) {
        continue;
      }
      if (worker.pid == 0) {
        start(worker);
      }
      worker.tasks.push_back(returned_tasks_.empty()
                                 ? next_task_++
                                 : returned_tasks_.extract(returned_tasks_.begin()).value());
      // If the worker has died, collect finds out.
      transmit(worker.socket.get(), worker.tasks.back());
    }
  }
}

void Workers::collect() {
  std::vector<pollfd> sockets;
  sockets.reserve(workers_.size());
  for (const Worker& worker : workers_) {
    sockets.push_back({.fd = worker.socket.get(), .events = POLLIN});
  }
  poll(sockets.data(), sockets.size(), 100);
  for (std::size_t i = 0; i < sockets.size(); ++i) {
    if (sockets[i].revents == 0) {
      continue;
    }
    Worker& worker = workers_[i];
    Outcome outcome;
    bool whole = receive(sockets[i].fd, &outcome.facts, sizeof outcome.facts);
    if (whole) {
      outcome.content.resize(outcome.facts.content_bytes);
      whole = receive(sockets[i].fd, outcome.content.data(), outcome.content.size());
    }
    if (whole) {
      finished_.emplace(worker.tasks.front(), std::move(outcome));
      worker.tasks.pop_front();
    } else {
      bury(worker);
    }
  }
}

// An image is blamed only the second time, since the kernel may have killed for want of memory.
void Workers::bury(Worker& worker) {
  const int status = kill_and_reap(worker.pid);
  if (!worker.tasks.empty() && !suspects_.insert(worker.tasks.front()).second) {
    finished_[worker.tasks.front()] = {
        {.status = Outcome::Status::kSkipped},
        fmt::format("the process that converted it died twice ({})",
                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited")};
    worker.tasks.pop_front();
  }
  returned_tasks_.insert(worker.tasks.begin(), worker.tasks.end());
  worker = {};
}

}  // namespace funnel::prepare
