#include "targets/job/profile/protection.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/protect_messages.hpp"
#include "targets/job/profile/deadline.hpp"
#include "targets/job/profile/profiler.hpp"

namespace funnel {

namespace {

struct Message {
  ProtectMessage kind;
  std::string text;
};

// None once the tracer has gone.
std::optional<Message> next_message(const FileDescriptor& socket) {
  std::string packet(8192, '\0');
  const ssize_t bytes = TEMP_FAILURE_RETRY(recv(socket.get(), packet.data(), packet.size(), 0));
  if (bytes <= 0) {
    return std::nullopt;
  }
  return Message{static_cast<ProtectMessage>(packet[0]), packet.substr(1, bytes - 1)};
}

[[noreturn]] void cannot_protect(const std::string& reason) {
  throw Unprotected("the script was not started, because your files cannot be protected here: " +
                    reason + ". Run it elsewhere");
}

}  // namespace

void Protection::set_variables(std::map<std::string, std::string>& variables) const {
  // For the guard against uploads, which comes with the probe.
  variables["PYTHONPATH"] = python_path_with_probe();
  variables[kAllowNetworkVariable] = allow_network_ ? "1" : "";
  if (!allow_network_) {
    // The Hub then downloads through Python, and not from native code.
    variables["HF_HUB_DISABLE_XET"] = "1";
    variables["HF_HUB_ENABLE_HF_TRANSFER"] = "0";
  }
}

std::optional<pid_t> Protection::spawn(const std::vector<std::string>& command,
                                       const SpawnOptions& options) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("socketpair");
  }
  socket_ = FileDescriptor(ends[0]);
  FileDescriptor other_end(ends[1]);
  fcntl(other_end.get(), F_SETFD, 0);

  const std::string program =
      this_program().parent_path().parent_path() / "lib/funnel/funnel-protect";
  std::vector<std::string> words{program, std::to_string(other_end.get()),
                                 shared_folder_.empty() ? "" : canonical(shared_folder_).string()};
  words.insert(words.end(), leftovers_.begin(), leftovers_.end());
  words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  const std::optional<pid_t> pid = funnel::spawn(words, options);
  if (!pid) {
    cannot_protect(program + " does not start. It is built only for x86-64");
  }
  other_end = {};

  const Message first =
      next_message(socket_).value_or(Message{ProtectMessage::cannot_protect, program + " died"});
  if (first.kind == ProtectMessage::started) {
    return pid;
  }
  end();
  waitpid(*pid, nullptr, 0);
  if (first.kind == ProtectMessage::cannot_protect) {
    cannot_protect(first.text);
  }
  if (first.kind == ProtectMessage::refused) {
    throw Unprotected("the script was not started, because " + first.text);
  }
  errno = std::stoi(first.text);
  return std::nullopt;
}

void Protection::end() {
  // A process that is stuck in a driver or on a network may not die. The tracer then waits alone.
  constexpr double kMostSeconds = 60;
  if (!socket_) {
    return;
  }
  const auto request = static_cast<char>(ProtectMessage::end);
  send(socket_.get(), &request, 1, MSG_NOSIGNAL);
  pollfd ready{.fd = socket_.get(), .events = POLLIN};
  for (Deadline deadline(kMostSeconds); !deadline.has_passed();) {
    if (poll(&ready, 1, 100) <= 0) {
      continue;
    }
    const std::optional<Message> message = next_message(socket_);
    if (!message) {
      break;
    }
    if (message->kind == ProtectMessage::refused && refusal_.empty()) {
      refusal_ = message->text;
    }
  }
  socket_ = {};
}

void Protection::throw_if_refused() const {
  if (!refusal_.empty()) {
    throw Unprotected("the script was stopped, because " + refusal_);
  }
}

}  // namespace funnel
