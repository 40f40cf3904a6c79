#include "process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

#include "base/interpreter.hpp"
#include "base/subprocess.hpp"
#include "funnel/plugin.hpp"

namespace funnel::python {

namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestMessage = 65536;
constexpr int kWorkersSocket = 3;
constexpr std::array kThreadVariables{"OMP_NUM_THREADS",        "MKL_NUM_THREADS",
                                      "OPENBLAS_NUM_THREADS",   "NUMEXPR_NUM_THREADS",
                                      "OPENCV_FOR_THREADS_NUM", "TF_NUM_INTRAOP_THREADS"};
// In a syntax that every Python has, so that an old one can say so.
constexpr const char* kLauncher = R"(if sys.version_info < (3, 8):
    sys.exit("Funnel needs Python 3.8 or later, and this is " + sys.version.split()[0])
sys.path.insert(0, sys.argv[1])
from funnel_worker.main import main
main(int(sys.argv[2])))";

std::string worker_folder() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&worker_folder), &self);
  const fs::path folder = fs::canonical(self.dli_fname).parent_path() / "python";
  if (!fs::exists(folder / "funnel_worker/main.py")) {
    throw std::runtime_error((folder / "funnel_worker").string() + " is missing; reinstall Funnel");
  }
  return folder;
}

std::vector<std::string> environment_for(int threads) {
  std::map<std::string, std::string> variables;
  for (const char* name : kThreadVariables) {
    variables[name] = std::to_string(threads);
  }
  return environment_with(variables);
}

bool send_with(int socket, std::string_view text, std::span<const int> fds) {
  iovec body{const_cast<char*>(text.data()), text.size()};
  msghdr message{.msg_iov = &body, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  if (!fds.empty()) {
    const cmsghdr header{CMSG_LEN(fds.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(control.data(), &header, sizeof header);
    std::memcpy(control.data() + CMSG_LEN(0), fds.data(), fds.size_bytes());
    message.msg_control = control.data();
    message.msg_controllen = CMSG_SPACE(fds.size_bytes());
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;
}

std::string death_text(int status) {
  if (WIFEXITED(status)) {
    return "exited with status " + std::to_string(WEXITSTATUS(status));
  }
  return WTERMSIG(status) == SIGKILL
             ? "was killed (SIGKILL), as the kernel does when memory runs out"
             : std::string("crashed: ") + strsignal(WTERMSIG(status));
}

Json unless_error(std::string_view text) {
  Json reply = Json::parse(text);
  if (!reply.contains("error")) {
    return reply;
  }
  const auto message = reply.at("error").get<std::string>();
  if (reply.at("status") == "bad_input") {
    throw BadInput(message);
  }
  if (reply.at("status") == "out_of_memory") {
    throw OutOfMemory(message);
  }
  throw std::runtime_error(message);
}

}  // namespace

Process::Process(const std::string& interpreter, int threads) : interpreter_(interpreter) {
  const FileDescriptor theirs = connect();
  std::vector<std::string> command = python_command(interpreter, kLauncher);
  command.insert(command.end(), {worker_folder(), std::to_string(kWorkersSocket)});
  const std::optional<pid_t> pid = spawn(
      command,
      {.environment = environment_for(threads), .redirections = {{theirs.get(), kWorkersSocket}}});
  if (!pid) {
    const std::string cause = errno_text();
    throw BadInput("cannot start " + interpreter + ": " + cause);
  }
  pid_ = *pid;
}

Process::Process(std::shared_ptr<Process> parent) : parent_(std::move(parent)) {
  const FileDescriptor theirs = connect();
  pid_ = parent_->ask({{"do", "fork"}}, std::array{theirs.get()}).at("pid");
}

Process::~Process() {
  try {
    end();
  } catch (...) {  // NOLINT(bugprone-empty-catch): without its parent, it ends with the harness
  }
}

Json Process::ask(const Json& request, std::span<const int> fds) {
  const std::scoped_lock lock(mutex_);
  const std::string text = request.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (text.size() > kLargestMessage) {
    throw BadInput("its arguments are too long; keep them under 50 kB");
  }
  return unless_error(exchange(text, fds));
}

Answer Process::call(const CallRequest& request, std::span<const int> fds) {
  const std::scoped_lock lock(mutex_);
  std::string_view text = exchange({reinterpret_cast<const char*>(&request), sizeof request}, fds);
  CallReply reply;
  if (text.front() == '\0' && text.size() >= sizeof reply) {
    std::memcpy(&reply, text.data(), sizeof reply);
    text.remove_prefix(sizeof reply);
  }
  return {reply, text.empty() ? Json() : unless_error(text)};
}

std::string_view Process::exchange(std::string_view request, std::span<const int> fds) {
  const ssize_t size =
      send_with(socket_.get(), request, fds)
          ? TEMP_FAILURE_RETRY(recv(socket_.get(), buffer_.data(), buffer_.size(), 0))
          : 0;
  if (size <= 0) {
    const bool starting = !has_answered_ && !parent_;
    const std::string how = pid_ == 0 ? "has ended" : death_text(end());
    if (starting) {
      throw BadInput(interpreter_ + " " + how + " before the code was loaded");
    }
    throw std::runtime_error("its Python worker " + how);
  }
  has_answered_ = true;
  return {buffer_.data(), static_cast<std::size_t>(size)};
}

FileDescriptor Process::connect() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot connect to Python");
  }
  socket_ = FileDescriptor(ends[0]);
  FileDescriptor theirs(ends[1]);
  buffer_.resize(kLargestMessage);
  return theirs;
}

int Process::end() {
  const pid_t pid = std::exchange(pid_, 0);
  socket_ = FileDescriptor();
  if (pid == 0) {
    return 0;
  }
  if (parent_) {
    return parent_->ask({{"do", "reap"}, {"pid", pid}}).at("ended");
  }
  // One that is on its way out by itself has a status worth waiting for.
  int status = 0;
  for (int tries = 0; tries < 500; ++tries) {
    if (waitpid(pid, &status, WNOHANG) != 0) {
      return status;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  kill(pid, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return status;
}

}  // namespace funnel::python
