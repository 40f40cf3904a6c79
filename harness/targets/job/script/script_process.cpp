#include "targets/job/script/script_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/clock.hpp"
#include "base/console.hpp"
#include "base/files.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "results/file/secrets.hpp"
#include "system/machine/descendants.hpp"
#include "targets/job/profile/deadline.hpp"
#include "targets/job/profile/start_command.hpp"

namespace funnel {

namespace {

// A log is appended to, and shared memory has no name.
bool is_being_written(const std::string& process, int descriptor) {
  constexpr double kQuietSeconds = 2;
  struct stat file{};
  if (stat(fmt::format("{}/fd/{}", process, descriptor).c_str(), &file) != 0 ||
      !S_ISREG(file.st_mode) || file.st_nlink == 0 ||
      std::abs(read_clock(CLOCK_REALTIME) - static_cast<double>(file.st_mtime) - 0.5) >
          kQuietSeconds) {
    return false;
  }
  const std::string info = read_file(fmt::format("{}/fdinfo/{}", process, descriptor)).value_or("");
  const std::size_t place = info.find("flags:");
  const auto flags = place == std::string::npos ? 0 : std::strtol(&info[place + 6], nullptr, 8);
  return (flags & O_ACCMODE) != O_RDONLY && (flags & O_APPEND) == 0;
}

// These remove the job's shared memory once its other processes have gone, and then end.
bool cleans_up(int pid) {
  return mentions_any(read_file(fmt::format("/proc/{}/cmdline", pid)).value_or(""),
                      {"multiprocessing.resource_tracker", "torch_shm_manager"});
}

}  // namespace

ScriptProcess::ScriptProcess(const ScriptPlan& plan,
                             const std::map<std::string, std::string>& variables,
                             const std::filesystem::path& log)
    : command_(plan.command), log_(log) {
  for (const auto& [pid, stat] : descendants()) {
    earlier_children_.insert(pid);
  }
  // A process that outlives its parent stays a descendant.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const FileDescriptor input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const FileDescriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const SpawnOptions options{.redirections = {{input.get(), STDIN_FILENO},
                                              {output.get(), STDOUT_FILENO},
                                              {output.get(), STDERR_FILENO}},
                             .new_session = true};
  if (!plan.in_place) {
    protection_.emplace(plan.allow_network, log.parent_path(), plan.leftovers);
  }
  pid_ = start_command(plan.command, variables, options, protection_ ? &*protection_ : nullptr);
}

ScriptProcess::~ScriptProcess() {
  if (!protection_) {
    kill_all();
  }
}

std::optional<int> ScriptProcess::exit_status() {
  int status = 0;
  while (const pid_t ended = std::max(waitpid(-1, &status, WNOHANG), 0)) {
    status_ = ended == pid_ ? exit_status_of(status) : status_;
  }
  return status_;
}

std::string ScriptProcess::show_last_output(const std::string& whose,
                                            const std::string& config) const {
  constexpr std::streamoff kBytesRead = 64'000;
  constexpr std::size_t kMostBytes = 4000;
  constexpr std::ptrdiff_t kMostLines = 12;
  std::ifstream file(log_, std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - kBytesRead, 0));
  std::string text;
  std::getline(file, text, '\0');
  // Before it is cut, since half a secret would not be recognised.
  text = output_without_secrets(std::move(text), command_, config);
  text.erase(0, text.size() - std::min(text.size(), kMostBytes));
  std::vector<std::string> lines = split(replaced(text, "\r", "\n"), '\n');
  std::erase(lines, "");
  lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), kMostLines));
  text = join(lines, "\n");
  if (!lines.empty()) {
    tell(printable("The " + whose + "'s output ends with:\n" + text + '\n'));
  }
  return text;
}

std::vector<int> ScriptProcess::pids() const {
  std::vector<int> pids;
  for (const auto& [pid, stat] : descendants(earlier_children_)) {
    pids.push_back(pid);
  }
  return pids;
}

std::optional<std::string> ScriptProcess::file_being_written() const {
  for (const auto& [pid, stat] : descendants(earlier_children_)) {
    const std::string process = fmt::format("/proc/{}", pid);
    for (const int descriptor : numbered_entries(process + "/fd")) {
      if (std::error_code ignored; is_being_written(process, descriptor)) {
        return std::filesystem::read_symlink(fmt::format("{}/fd/{}", process, descriptor), ignored);
      }
    }
  }
  return std::nullopt;
}

void ScriptProcess::end() {
  if (protection_) {
    protection_->end();
    exit_status();
    protection_->throw_if_refused();
  } else {
    await_files();
    kill_all();
  }
}

void ScriptProcess::await_files() const {
  constexpr double kSilentSeconds = 5;
  constexpr double kMostSeconds = 300;
  const double start = wall_seconds();
  bool has_told = false;
  Deadline deadline(kMostSeconds);
  while (const std::optional<std::string> file = file_being_written()) {
    if (deadline.has_passed()) {
      break;
    }
    if (wall_seconds() - start > kSilentSeconds && !std::exchange(has_told, true)) {
      tell(printable(fmt::format("Waiting up to {:.0f} min for the script to finish {}\n",
                                 kMostSeconds / 60, *file)));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

void ScriptProcess::kill_all() {
  constexpr double kCleaningSeconds = 1;
  constexpr double kMostSeconds = 60;
  const double start = wall_seconds();
  for (Deadline deadline(kMostSeconds); !deadline.has_passed();) {
    const double spent = wall_seconds() - start;
    exit_status();
    std::vector<ListedProcess> left = descendants(earlier_children_);
    if (left.empty()) {
      return;
    }
    std::erase_if(left, [spent](const ListedProcess& process) {
      return spent < kCleaningSeconds && cleans_up(process.first);
    });
    // None may see another die, and act on it.
    for (const int number : {SIGSTOP, SIGKILL}) {
      for (const auto& [pid, stat] : left) {
        kill(pid, number);
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace funnel
