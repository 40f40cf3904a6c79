// funnel-protect SOCKET SHARED_FOLDER [LEFTOVER...] -- COMMAND...
//
// Becomes the command, under a tracer that sends its writes to private folders. It reports to
// Funnel on the socket. SHARED_FOLDER, unless empty, is written for real. Each LEFTOVER is
// Funnel's, and is hidden from the job. If Funnel is killed, the tracer removes the shared folder,
// and each leftover that is a file or an empty folder.
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <thread>

#include "base/protect_messages.hpp"
#include "base/subprocess.hpp"
#include "protect/programs.hpp"
#include "protect/tracer.hpp"
#include "protect/trackers.hpp"

namespace funnel::protect {

namespace {

struct Setup {
  int funnel = -1;
  std::string shared_folder;
  std::vector<std::string> leftovers;
  std::vector<std::string> command;

  // The job reaches these as /proc/TRACER/fd/N, which has no blank that LD_PRELOAD would split at.
  FileDescriptor preload;
  FileDescriptor shortcuts;
  // A pipe. The guard in the job's Python writes here why the job must end.
  std::array<int, 2> refusals{};

  void tell(ProtectMessage message, const std::string& text = "") const {
    const std::string packet = static_cast<char>(message) + text;
    send(funnel, packet.data(), packet.size(), MSG_NOSIGNAL);
  }
  void need(bool holds, const char* what) const {
    if (!holds) {
      const std::string cause = errno_text();
      tell(ProtectMessage::cannot_protect, fmt::format("{} ({})", what, cause));
      _exit(1);
    }
  }
};

std::string path_of(pid_t tracer, int file) { return fmt::format("/proc/{}/fd/{}", tracer, file); }

// Kills the job when its guard or Funnel asks. False if Funnel has died.
bool await_end(const Setup& setup, Tracer& tracer) {
  std::array<pollfd, 2> sources{{{setup.funnel, POLLIN}, {setup.refusals[0], POLLIN}}};
  std::array<char, PIPE_BUF> text{};
  while (sources[0].revents == 0) {
    if (poll(sources.data(), sources.size(), -1) <= 0) {
      continue;
    }
    if (sources[1].revents != 0) {
      const ssize_t bytes = std::max<ssize_t>(read(setup.refusals[0], text.data(), text.size()), 0);
      const std::string lines(text.data(), bytes);
      setup.tell(ProtectMessage::refused, lines.substr(0, lines.find('\n')));
    }
    tracer.kill_job();
  }
  return recv(setup.funnel, text.data(), 1, 0) == 1;
}

void trace(const Setup& setup, pid_t job, int to_job) {
  // It must outlive a signal that is meant for Funnel or the job, to clean up after them.
  setsid();
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ}) {
    signal(number, SIG_IGN);
  }
  prctl(PR_SET_NAME, "file-protector");
  const FileDescriptor nothing(open("/dev/null", O_RDWR));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    dup2(nothing.get(), stream);
  }
  void* shared = mmap(nullptr, sizeof(Shortcuts), PROT_READ | PROT_WRITE, MAP_SHARED,
                      setup.shortcuts.get(), 0);
  setup.need(shared != MAP_FAILED, "memory cannot be shared");

  setenv(kRefusalsVariable, path_of(getpid(), setup.refusals[1]).c_str(), 1);
  bool has_started = false;
  Tracer tracer(
      setup.shared_folder, *static_cast<Shortcuts*>(shared),
      {.on_exec =
           [&] {
             if (!std::exchange(has_started, true)) {
               setup.tell(ProtectMessage::started);
             }
           },
       .on_refusal = [&](const std::string& why) { setup.tell(ProtectMessage::refused, why); }});
  for (const std::string& path : setup.leftovers) {
    tracer.hide(path);
  }
  pid_t own = getpid();
  if (write(to_job, &own, sizeof own) <= 0 || read(to_job, &own, sizeof own) <= 0) {
    return;
  }
  setup.need(tracer.attach(job),
             "ptrace is refused, as it is under a debugger, by some containers, and where "
             "kernel.yama.ptrace_scope is 2 or 3");
  write_all(to_job, "go");

  bool funnel_lives = true;
  std::thread listener([&] { funnel_lives = await_end(setup, tracer); });
  tracer.follow();
  listener.join();
  if (!funnel_lives) {
    remove_tree(setup.shared_folder);
    for (const std::string& path : setup.leftovers) {
      std::remove(path.c_str());
    }
  }
}

// The tracer is no child of the job's, which may wait for all that it has.
pid_t start_tracer(const Setup& setup) {
  std::array<int, 2> ends{};
  setup.need(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0,
             "a socket cannot be made");
  const pid_t job = getpid();
  const pid_t parent = fork();
  if (parent == 0) {
    close(ends[0]);
    if (fork() == 0) {
      trace(setup, job, ends[1]);
    }
    _exit(0);
  }
  close(ends[1]);
  pid_t tracer = 0;
  setup.need(
      parent > 0 && waitpid(parent, nullptr, 0) > 0 && read(ends[0], &tracer, sizeof tracer) > 0,
      "a process cannot be started");
  // Under Yama, only an ancestor may trace without this.
  prctl(PR_SET_PTRACER, tracer);
  if (char go = 0; !write_all(ends[0], "go") || read(ends[0], &go, 1) <= 0) {
    _exit(1);
  }
  return tracer;
}

// Through one that Funnel was given, a write would reach the file with no call that names it.
void close_writable_files() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    if (descriptor > STDERR_FILENO && entry.is_regular_file() &&
        (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY) {
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    }
  }
}

void become_command(Setup& setup) {
  const std::filesystem::path library = this_program().parent_path() / "protect/preload.so";
  setup.preload = FileDescriptor(open(library.c_str(), O_RDONLY | O_CLOEXEC));
  setup.need(static_cast<bool>(setup.preload), "protect/preload.so cannot be read");
  setup.shortcuts = FileDescriptor(memfd_create("funnel-shortcuts", MFD_CLOEXEC));
  setup.need(ftruncate(setup.shortcuts.get(), sizeof(Shortcuts)) == 0 &&
                 pipe2(setup.refusals.data(), O_CLOEXEC) == 0,
             "a descriptor cannot be made");
  fcntl(setup.funnel, F_SETFD, FD_CLOEXEC);
  close_writable_files();

  const pid_t tracer = start_tracer(setup);
  // Last, so that a library of the user's still sees each call.
  const char* given = std::getenv("LD_PRELOAD");
  const std::string preload = given == nullptr ? "" : given + std::string(":");
  setenv("LD_PRELOAD", (preload + path_of(tracer, setup.preload.get())).c_str(), 1);
  setenv(kShortcutsVariable, path_of(tracer, setup.shortcuts.get()).c_str(), 1);
  setenv(kRefusalsVariable, path_of(tracer, setup.refusals[1]).c_str(), 1);
  switch_off_trackers();
  // The kernel writes a core dump itself.
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  setup.need(install_filter(), "the kernel refuses a seccomp filter; it needs Linux 4.17");
  replace_process(setup.command);
  setup.tell(ProtectMessage::cannot_run, std::to_string(errno));
}

}  // namespace

}  // namespace funnel::protect

int main(int argc, char** argv) {
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  if (dashes - argv < 3 || end - dashes < 2) {
    funnel::write_all(STDERR_FILENO, "This program is a part of `funnel run -- COMMAND`.\n");
    return 2;
  }
  funnel::protect::Setup setup{.funnel = std::atoi(argv[1]),
                               .shared_folder = argv[2],
                               .leftovers = {argv + 3, dashes},
                               .command = {dashes + 1, end}};
  funnel::protect::become_command(setup);
  _exit(1);
}
