#include "base/subprocess.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace funnel {

namespace {

// As exec takes arguments and variables: ending in null.
std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const std::string text = *entry; !variables.contains(text.substr(0, text.find('=')))) {
      entries.push_back(text);
    }
  }
  for (const auto& [name, value] : variables) {
    entries.emplace_back(name).append("=").append(value);
  }
  return entries;
}

std::optional<pid_t> spawn(std::vector<std::string> command, SpawnOptions options) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const auto [from, to] : options.redirections) {
    posix_spawn_file_actions_adddup2(&files, from, to);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  int flags = options.new_session ? POSIX_SPAWN_SETSID : 0;
  if (options.signal_mask != nullptr) {
    posix_spawnattr_setsigmask(&attributes, options.signal_mask);
    flags |= POSIX_SPAWN_SETSIGMASK;
  }
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags));

  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, command.front().c_str(), &files, &attributes, pointers_to(command).data(),
                   options.environment ? pointers_to(*options.environment).data() : environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  return error == 0 ? std::optional(pid) : std::nullopt;
}

void replace_process(std::vector<std::string> command) {
  execvp(command.front().c_str(), pointers_to(command).data());
}

int exit_status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::filesystem::path this_program() {
  static const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return program;
}

}  // namespace funnel
