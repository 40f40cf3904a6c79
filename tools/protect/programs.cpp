#include "protect/programs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/protect_messages.hpp"
#include "base/text.hpp"
#include "protect/failure.hpp"

namespace funnel::protect {

namespace {

// These have a server start the work, or need another view of the files.
constexpr auto kLaunchers = std::to_array<std::string_view>(
    {"apptainer", "bsub", "docker", "enroot", "kubectl", "nerdctl", "podman", "qsub", "sbatch",
     "singularity", "srun", "ssh", "sudo", "systemd-run", "tmux"});

// The addresses of a program's arguments or variables.
using Pointers = std::vector<std::uint64_t>;

Pointers pointers_in(const StoppedCall& call, int index) {
  Pointers pointers;
  for (std::uint64_t address = call.arguments.at(index), next = 0; address != 0; address += 8) {
    std::memcpy(&next, call.read(address, sizeof next).data(), sizeof next);
    if (next == 0) {
      break;
    }
    pointers.push_back(next);
  }
  return pointers;
}

void replace_pointers(StoppedCall& call, int index, Pointers pointers) {
  pointers.push_back(0);
  call.arguments.at(index) =
      call.add_text({reinterpret_cast<const char*>(pointers.data()), 8 * pointers.size()});
}

}  // namespace

void refuse_launcher(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (std::ranges::count(kLaunchers, name) > 0) {
    throw Refusal{fmt::format(
        "it runs {0}, and Funnel cannot protect files from what that starts. Run Funnel itself "
        "under {0}",
        name)};
  }
}

bool start_through_interpreter(StoppedCall& call, const FileCall& kind, const Node& program,
                               const View& view) {
  const std::string head = read_file(program.real, 256).value_or("");
  if (!head.starts_with("#!") || access(program.real.c_str(), X_OK) != 0) {
    return false;
  }
  const std::string line(trim(head.substr(2, head.find('\n') - 2)));
  const std::string name = line.substr(0, line.find_first_of(" \t"));
  if (!name.starts_with('/')) {
    return false;
  }
  const Lookup interpreter = view.look_up(name, {.thread = call.thread});
  if (!interpreter.is_diverted && program.real == program.path) {
    return false;
  }
  require(interpreter.node.exists(), ENOENT);
  Pointers words{call.add_text(name)};
  if (name != line) {
    words.push_back(call.add_text(trim(std::string_view(line).substr(name.size()))));
  }
  words.push_back(call.add_text(program.path));
  const Pointers given = pointers_in(call, kind.path + 1);
  words.insert(words.end(), given.begin() + (given.empty() ? 0 : 1), given.end());
  replace_pointers(call, kind.path + 1, words);
  call.arguments.at(kind.path) = call.add_text(interpreter.node.real);
  return true;
}

void keep_python_guard(StoppedCall& call, const FileCall& kind) {
  constexpr std::string_view kPath = "PYTHONPATH=";
  const char* own_path = std::getenv("PYTHONPATH");
  const char* own_refusals = std::getenv(kRefusalsVariable);
  if (own_path == nullptr || own_refusals == nullptr) {
    return;
  }
  const std::string site = std::string(kPath) + split(own_path, ':').front();
  const std::string refusals = fmt::format("{}={}", kRefusalsVariable, own_refusals);

  Pointers variables;
  std::string path(kPath);
  bool has_refusals = false;
  for (const std::uint64_t address : pointers_in(call, kind.path + 2)) {
    if (const std::string variable = call.text_at(address); variable.starts_with(kPath)) {
      path = variable;
    } else {
      has_refusals = has_refusals || variable.starts_with(kRefusalsVariable);
      variables.push_back(address);
    }
  }
  const bool has_site = (path + ':').starts_with(site + ':');
  if (has_site && has_refusals) {
    return;
  }
  if (!has_site) {
    path = path == kPath ? site : site + ':' + path.substr(kPath.size());
  }
  variables.push_back(call.add_text(path));
  if (!has_refusals) {
    variables.push_back(call.add_text(refusals));
    if (const char* value = std::getenv(kAllowNetworkVariable)) {
      variables.push_back(call.add_text(fmt::format("{}={}", kAllowNetworkVariable, value)));
    }
  }
  replace_pointers(call, kind.path + 2, variables);
}

}  // namespace funnel::protect
