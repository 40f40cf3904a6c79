#include "targets/job/watch/watcher.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/clock.hpp"
#include "base/random.hpp"
#include "base/system_files.hpp"
#include "system/gpu/driver.hpp"
#include "system/machine/load.hpp"

namespace funnel::watch {

namespace {

// Shares of one core.
constexpr double kSamplingBudget = 0.003;
constexpr double kSurveyBudget = 0.002;
constexpr double kMemoryBudget = 0.002;

bool began_recently(const std::filesystem::path& root, int pid) {
  constexpr double kSeconds = 10;
  const auto stat = read_process_stat(root / "proc" / std::to_string(pid));
  const double uptime = std::strtod(system_files::text_of(root / "proc/uptime").c_str(), nullptr);
  return stat && uptime > 0 && uptime - stat->start_seconds < kSeconds;
}

}  // namespace

Watcher::Watcher(std::filesystem::path root, int pid, std::vector<std::string> command,
                 double started, Profiler* profiler)
    : root_(std::move(root)),
      started_(started),
      cpu_at_start_(process_cpu_seconds()),
      tree_(root_, pid),
      gpus_(root_),
      profiler_(profiler),
      last_sample_(started) {
  const bool is_ours = !command.empty();
  recording_.pid = pid;
  recording_.from_start = is_ours || began_recently(root_, pid);
  recording_.survey.command = std::move(command);
  survey_first_process(root_, pid, recording_.survey);
  if (!is_ours) {
    tree_.sample(0);
    started_ = last_sample_ = wall_seconds();
    survey(true);
  }
  if (profiler_ != nullptr) {
    profiler_->follow(tree_.pids());
  }
}

double Watcher::pause() const {
  // Uneven, so that it cannot fall into step with the job's own rhythm.
  const double jitter = 0.8 + (0.4 * static_cast<double>(mix(1, samples_) % 1000) / 1000);
  return jitter * std::clamp(sample_cost_ / kSamplingBudget, 0.1, 5.0);
}

// A memory map is costly to read, and libraries are loaded at any time. So the process that has
// waited longest is read whenever the budget allows.
void Watcher::survey(bool all) {
  constexpr std::size_t kMostAtOnce = 16;
  const double cpu = thread_cpu_seconds();
  std::vector<int> pids = tree_.pids();
  std::erase_if(surveyed_,
                [&pids](const auto& entry) { return std::ranges::count(pids, entry.first) == 0; });
  std::ranges::stable_sort(
      pids, {}, [this](int pid) { return surveyed_.try_emplace(pid, -1).first->second; });
  pids.resize(std::min(pids.size(), all ? kMostAtOnce : 1));
  for (const int pid : pids) {
    survey_process(root_, pid, recording_.survey);
    surveyed_[pid] = seconds();
  }
  survey_busy_threads(tree_.busy_threads(), recording_.survey);
  survey_cost_ += thread_cpu_seconds() - cpu;
}

// All are read at once, since their shares depend on each
// other.
void Watcher::read_memory() {
  const double cpu = thread_cpu_seconds();
  std::optional<double> bytes;
  for (const int pid : tree_.pids()) {
    const std::string sizes =
        system_files::text_of(root_ / "proc" / std::to_string(pid) / "smaps_rollup");
    if (const auto anonymous = system_files::number_of(sizes, "Pss_Anon")) {
      const auto shared = system_files::number_of(sizes, "Pss_Shmem").value_or(0);
      bytes = bytes.value_or(0) + (1024 * static_cast<double>(*anonymous + shared));
    }
  }
  Period& period = recording_.timeline.back();
  period.private_bytes.add(bytes, period.seconds);
  memory_cost_ += thread_cpu_seconds() - cpu;
}

bool Watcher::sample() {
  const double cpu = thread_cpu_seconds();
  const double now = wall_seconds();
  Period period = tree_.sample(now - last_sample_);
  if (profiler_ != nullptr) {
    profiler_->follow(tree_.pids());
  }
  period.start = seconds();
  last_sample_ = now;
  ++samples_;
  open_period_ += period;
  const bool completes = open_period_.seconds >= 0.9 * period_seconds_;
  if (completes) {
    close_period();
  }
  const double cost = thread_cpu_seconds() - cpu;
  sample_cost_ = samples_ == 1 ? 0 : (0.7 * sample_cost_) + (0.3 * cost);
  // About what the kernel takes to walk a job's pages.
  constexpr double kSecondsPerByte = 15e-12;
  if (completes && memory_cost_ + (kSecondsPerByte * period.resident_bytes.or_zero()) <=
                       kMemoryBudget * (seconds() + 10)) {
    read_memory();
  }
  if ((completes || samples_ == 1) && survey_cost_ <= kSurveyBudget * (seconds() + 3)) {
    survey(false);
  }
  return completes;
}

void Watcher::close_period() {
  constexpr std::size_t kMostPeriods = 2000;
  open_period_.gpus =
      gpus_.sample(tree_.pids(), recording_.survey.driver_users, open_period_.seconds);
  if (const std::optional<CpuQuota>& quota = recording_.survey.quota) {
    LoadCounters load;
    add_throttling(quota->cgroup, load);
    if (periods_ > 0 && load.periods > periods_) {
      open_period_.throttled_share.add(
          static_cast<double>(load.throttled_periods - throttled_periods_) /
              static_cast<double>(load.periods - periods_),
          open_period_.seconds);
    }
    periods_ = load.periods;
    throttled_periods_ = load.throttled_periods;
  }
  std::vector<Period>& timeline = recording_.timeline;
  timeline.push_back(std::exchange(open_period_, {}));
  if (timeline.size() == kMostPeriods) {
    for (std::size_t index = 0; index < kMostPeriods / 2; ++index) {
      timeline[index] = total_of(std::span(timeline).subspan(2 * index, 2));
    }
    timeline.resize(kMostPeriods / 2);
    period_seconds_ *= 2;
  }
}

Recording Watcher::finish() {
  if (profiler_ != nullptr) {
    recording_.script = profiler_->finish();
  }
  if (open_period_.seconds > 0) {
    close_period();
  }
  survey(true);
  recording_.started = started_;
  recording_.gpus = gpus_.sightings();
  recording_.nvml_failure = gpus_.failure();
  recording_.kernel_driver = has_kernel_driver(root_) || !recording_.gpus.empty() ||
                             gpus_.failure() == Nvml::Failure::version_mismatch;
  recording_.kernel_driver_version = kernel_driver_version(root_).value_or("");
  if (gpus_.failure() == Nvml::Failure::version_mismatch) {
    recording_.user_driver_version = loaded_nvml_version();
  }
  recording_.watcher_cpu_seconds = process_cpu_seconds() - cpu_at_start_;
  return recording_;
}

}  // namespace funnel::watch
