#include "targets/job/watch/survey.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/files.hpp"
#include "base/process_files.hpp"
#include "base/system_files.hpp"
#include "system/machine/affinity.hpp"
#include "system/machine/cgroup.hpp"

namespace funnel::watch {

namespace {

namespace fs = std::filesystem;

std::set<int> cpus_allowed_for(const fs::path& folder) {
  const std::string status = system_files::text_of(folder / "status");
  return parse_cpu_list(system_files::value_of(status, "Cpus_allowed_list"));
}

// The first folder that follows an option about data, as in --data-dir=DIR or --dataset DIR.
std::optional<std::string> dataset_among(const std::vector<std::string>& words,
                                         const fs::path& cwd) {
  for (std::size_t index = 1; index < words.size(); ++index) {
    const std::size_t equals = words[index].find('=');
    const std::string option =
        equals == std::string::npos ? words[index - 1] : words[index].substr(0, equals);
    std::error_code error;
    if (option.starts_with('-') && option.find("data") != std::string::npos) {
      const fs::path path = fs::canonical(cwd / words[index].substr(equals + 1), error);
      if (!error && fs::is_directory(path, error)) {
        return path.string();
      }
    }
  }
  return std::nullopt;
}

// The others may hold secrets, and are not kept. Gives whether the GPUs are limited.
bool add_variables(const std::vector<std::string>& environment, Survey& survey) {
  constexpr std::array kWanted{"CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS",  "MKL_NUM_THREADS",
                               "OPENBLAS_NUM_THREADS", "OMP_PROC_BIND",    "OMP_PLACES",
                               "KMP_AFFINITY",         "GOMP_CPU_AFFINITY"};
  bool limits_gpus = false;
  for (const std::string& assignment : environment) {
    const std::string name = assignment.substr(0, assignment.find('='));
    if (name.size() < assignment.size() && std::ranges::count(kWanted, name) > 0) {
      survey.variables[name].insert(assignment.substr(name.size() + 1));
      limits_gpus = limits_gpus || name == kWanted.front();
    }
  }
  return limits_gpus;
}

}  // namespace

double Survey::usable_cores() const {
  const std::set<int>& cpus = busy_cpus.empty() ? allowed_cpus : busy_cpus;
  const auto count =
      static_cast<double>(std::max<std::size_t>((cpus.empty() ? available_cpus : cpus).size(), 1));
  return quota ? std::min(count, quota->cores) : count;
}

std::string Survey::launcher() const {
  constexpr std::array kLaunchers{"docker", "podman", "nerdctl", "kubectl",
                                  "srun",   "sbatch", "ssh",     "setsid"};
  const std::string name = command.empty() ? "" : fs::path(command.front()).filename().string();
  return std::ranges::count(kLaunchers, name) > 0 ? name : "";
}

void survey_first_process(const fs::path& root, int pid, Survey& survey) {
  const std::string id = std::to_string(pid);
  const fs::path folder = root / "proc" / id;
  if (survey.command.empty()) {
    survey.command = read_zero_separated(folder / "cmdline").value_or(std::vector<std::string>{});
  }
  survey.likely_dataset = dataset_among(survey.command, folder / "cwd");
  survey.quota = find_cpu_quota(root, id);
  survey.shared_memory = read_shared_memory(root, id);
  survey.available_cpus = cpus_available_to(root, id);
}

void survey_process(const fs::path& root, int pid, Survey& survey) {
  const fs::path folder = root / "proc" / std::to_string(pid);
  const std::optional<std::string> maps = read_file(folder / "maps");
  survey.maps_refused = survey.maps_refused || (!maps && (errno == EACCES || errno == EPERM));
  const Mapped mapped = mapped_in(maps.value_or(""));
  if (maps && !maps->empty()) {
    survey.maps_read = true;
    survey.mapped += mapped;
    if (mapped.has_driver()) {
      survey.driver_users.insert(pid);
    }
  }
  if (const auto environment = read_zero_separated(folder / "environ");
      environment && !environment->empty()) {
    if (add_variables(*environment, survey)) {
      survey.free_to_use_gpus.erase(pid);
    } else if (!mapped.frameworks.empty() || mapped.has_kind("cuda") || mapped.has_kind("opencl")) {
      survey.free_to_use_gpus.insert(pid);
    }
  }
  survey.allowed_cpus.merge(cpus_allowed_for(folder));
}

void survey_busy_threads(const std::vector<std::string>& folders, Survey& survey) {
  constexpr std::size_t kMostRead = 64;
  std::map<std::set<int>, std::size_t> threads_by_mask;
  for (std::size_t index = 0; index < folders.size(); index += 1 + (folders.size() / kMostRead)) {
    ++threads_by_mask[cpus_allowed_for(folders[index])];
  }
  threads_by_mask.erase(std::set<int>{});
  std::set<int> cpus;
  bool crowded = false;
  for (const auto& [mask, threads] : threads_by_mask) {
    cpus.insert(mask.begin(), mask.end());
    if (threads > mask.size() && mask.size() < survey.available_cpus.size()) {
      survey.crowded_cpus = mask;
      crowded = true;
    }
  }
  // Many threads that each have a CPU of their own are only sampled.
  if (folders.size() >= kMostRead && !crowded) {
    cpus.insert(survey.available_cpus.begin(), survey.available_cpus.end());
  }
  survey.looks += cpus.empty() ? 0 : 1;
  survey.crowded_looks += crowded ? 1 : 0;
  if (!cpus.empty()) {
    survey.allowed_cpus.insert(cpus.begin(), cpus.end());
    survey.busy_cpus = std::move(cpus);
  }
}

}  // namespace funnel::watch
