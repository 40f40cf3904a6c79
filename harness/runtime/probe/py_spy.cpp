#include "runtime/probe/py_spy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "base/clock.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

constexpr int kSamplesPerSecond = 25;

// "Class.method (file:line)".
std::optional<CodePlace> place_of(const std::string& frame) {
  const std::size_t open = frame.find(" (");
  const std::size_t colon = frame.rfind(':');
  if (open == std::string::npos || colon == std::string::npos || colon < open) {
    return std::nullopt;
  }
  const std::string name = frame.substr(0, open);
  return CodePlace{name.substr(name.rfind('.') + 1), frame.substr(open + 2, colon - open - 2),
                   static_cast<int>(std::strtol(&frame[colon + 1], nullptr, 10))};
}

// Empty for one of the user's own files.
std::string module_of(const std::string& file) {
  for (const std::string_view mark :
       {"site-packages/", "dist-packages/", "/lib/python", "/lib64/python"}) {
    if (const std::size_t place = file.rfind(mark); place != std::string::npos) {
      const std::string path = file.substr(file.find('/', place + mark.size() - 1) + 1);
      return replaced(replaced(path.substr(0, path.rfind('.')), "/__init__", ""), "/", ".");
    }
  }
  return file.starts_with("<frozen ") ? file.substr(8, file.size() - 9) : "";
}

// Its frames come outermost first. Nullopt for a worker without work, and for other threads.
std::optional<SampledStack> stack_of(const std::string& line) {
  const std::size_t thread = line.rfind("): MainThread;");
  if (thread == std::string::npos) {
    return std::nullopt;
  }
  SampledStack stack{.state = '?'};
  bool in_worker = false;
  for (const std::string& frame : split(line.substr(line.find(';', thread) + 1), ';')) {
    const std::optional<CodePlace> place = place_of(frame);
    if (!place || place->function.ends_with("comp>") || place->function == "<genexpr>") {
      continue;
    }
    stack.inside = module_of(place->file);
    if (stack.inside.empty()) {
      stack.frames.insert(stack.frames.begin(), *place);
    } else if (stack.inside == "multiprocessing.process" && place->function == "_bootstrap") {
      // Up to here, a forked process has its parent's frames.
      stack = {.state = '?'};
    } else if (stack.inside == "torch.utils.data._utils.worker") {
      in_worker = true;
    } else if (stack.inside == "torch.utils.data._utils.fetch") {
      stack.phase = in_worker ? "fetch" : "";
    } else if (stack.inside == "torch.utils.data.dataloader" && !in_worker) {
      stack.phase = "wait";
    }
  }
  return stack.frames.empty() || (in_worker && stack.phase != "fetch") ? std::nullopt
                                                                       : std::optional(stack);
}

}  // namespace

ScriptProfile profile_from_py_spy(std::string_view raw) {
  ScriptProfile profile{.has_reported = true};
  for (const std::string& line : split(raw, '\n')) {
    const std::size_t space = line.rfind(' ');
    if (const auto stack = stack_of(line.substr(0, space)); stack && space != std::string::npos) {
      profile.outside_loops[*stack] += std::strtod(&line[space], nullptr) / kSamplesPerSecond;
    }
  }
  return profile;
}

PySpy::PySpy(int job, double most_seconds) {
  const FileDescriptor log(
      open((folder_.path() / "log").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  pid_ = spawn(
      {"py-spy", "record", "--nonblocking", "--subprocesses", "--threads", "--idle",
       "--full-filenames", "--format=raw", fmt::format("--rate={}", kSamplesPerSecond),
       fmt::format("--pid={}", job), fmt::format("--duration={:.0f}", std::ceil(most_seconds)),
       "--output", folder_.path() / "raw"},
      {.redirections = {{log.get(), STDOUT_FILENO}, {log.get(), STDERR_FILENO}},
       .new_session = true});
  is_installed_ = pid_.has_value();
}

// It writes its file when it is interrupted.
void PySpy::stop() {
  constexpr double kMostSeconds = 5;
  if (const std::optional<int> pid = std::exchange(pid_, std::nullopt)) {
    kill(*pid, SIGINT);
    for (const double start = wall_seconds(); waitpid(*pid, nullptr, WNOHANG) == 0;) {
      kill(*pid, wall_seconds() - start > kMostSeconds ? SIGKILL : 0);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
}

std::optional<ScriptProfile> PySpy::finish() {
  stop();
  const std::string raw = read_file(folder_.path() / "raw").value_or("");
  return raw.empty() ? std::nullopt : std::optional(profile_from_py_spy(raw));
}

std::string PySpy::failure() const {
  if (!is_installed_) {
    return "py-spy is not on the PATH (pip install py-spy).";
  }
  const std::string log = read_file(folder_.path() / "log").value_or("");
  return mentions_any(log, {"ermission"})
             ? "py-spy may not read it, which needs root or the SYS_PTRACE capability."
             : "py-spy gave no samples. " + log.substr(0, log.find('\n'));
}

}  // namespace funnel
