// A Python process that runs funnel_worker, and the messages to it.
#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "formats.hpp"

namespace funnel::python {

using Json = nlohmann::json;

struct Answer : CallReply {
  // "parts", "counters", "facts", "warnings" and a loader's "children". Null if there are none.
  Json extras;
};

// Killed when it is destroyed.
class Process {
 public:
  // A new interpreter, whose libraries may use this many threads.
  Process(const std::string& interpreter, int threads);
  // A copy of another, with all that it has loaded.
  explicit Process(std::shared_ptr<Process> parent);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Gives the reply. Throws what the worker reports, or how it died. Any thread may call it.
  Json ask(const Json& request, std::span<const int> fds = {});
  Answer call(const CallRequest& request, std::span<const int> fds = {});

 private:
  // Needs the lock, for as long as the reply is in use.
  std::string_view exchange(std::string_view request, std::span<const int> fds);
  // Gives the other end.
  FileDescriptor connect();
  // Gives its wait status.
  int end();

  std::string interpreter_;
  std::shared_ptr<Process> parent_;
  FileDescriptor socket_;
  pid_t pid_ = 0;
  bool has_answered_ = false;
  std::mutex mutex_;
  std::vector<char> buffer_;
};

}  // namespace funnel::python
