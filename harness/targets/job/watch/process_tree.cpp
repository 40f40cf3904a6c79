#include "targets/job/watch/process_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/files.hpp"
#include "base/system_files.hpp"

namespace funnel::watch {

namespace {

// A thread that runs or is ready to for this much of the time is saturated.
constexpr double kSaturated = 0.85;

// Adds a counter's growth to the total, unless it could not be read.
void add_growth(std::optional<double>& last, const std::optional<std::uint64_t>& now,
                std::optional<double>& total) {
  if (now) {
    total = total.value_or(0) + std::max(0.0, static_cast<double>(*now) - last.value_or(0));
    last = static_cast<double>(*now);
  }
}

}  // namespace

struct ProcessTree::Growth {
  double own_cpu = 0;
  double reaped_cpu = 0;
  double thread_cpu = 0;
  double queued = 0;
  std::optional<double> read_bytes;
  std::optional<double> written_bytes;
  // At this moment.
  double blocked = 0;
  double saturated = 0;
  double saturated_workers = 0;
  double busy_processes = 0;
  double processes = 0;
  double threads = 0;
  double resident_bytes = 0;
  double running_now = 0;
  double newcomers_running = 0;
  bool has_queue_times = false;
};

double ProcessTree::Handover::without_expected(double growth) {
  const double from_old = std::min(growth, old_);
  const double from_fresh = std::min(growth - from_old, fresh_);
  // Counts that no parent has gained by the next sample went to a parent outside the tree.
  old_ = std::exchange(fresh_, 0) - from_fresh;
  return growth - from_old - from_fresh;
}

ProcessTree::ProcessTree(const std::filesystem::path& root, int pid)
    : proc_((root / "proc/").string()), first_pid_(pid) {
  if (const auto stat = read_process_stat(proc_ + std::to_string(pid))) {
    members_[pid].stat.start_seconds = stat->start_seconds;
  }
}

// Not every kernel lists a process's children, so each process is asked for its parent, once.
void ProcessTree::adopt_new_processes() {
  std::set<int> strangers;
  std::multimap<int, std::pair<int, double>> newcomers;
  for (const int pid : numbered_entries(proc_)) {
    if (members_.contains(pid)) {
      continue;
    }
    strangers.insert(strangers.end(), pid);
    // Funnel may be watching the shell that started it.
    if (!strangers_.contains(pid) && pid != getpid()) {
      if (const auto stat = read_process_stat(proc_ + std::to_string(pid))) {
        newcomers.insert({stat->parent, {pid, stat->start_seconds}});
      }
    }
  }
  for (std::vector<int> parents = pids(); !parents.empty() && !newcomers.empty();) {
    if (const auto child = newcomers.extract(parents.back())) {
      const auto [pid, start] = child.mapped();
      members_[pid].stat.start_seconds = start;
      strangers.erase(pid);
      parents.push_back(pid);
    } else {
      parents.pop_back();
    }
  }
  strangers_ = std::move(strangers);
}

// A worker runs its parent's program, which a job under a shell or a launcher does not.
bool ProcessTree::is_worker(int pid, const Process& process) const {
  std::error_code ignored;
  return members_.contains(process.stat.parent) &&
         std::filesystem::equivalent(proc_ + std::to_string(pid) + "/exe",
                                     proc_ + std::to_string(process.stat.parent) + "/exe", ignored);
}

void ProcessTree::read_threads(int pid, Process& process, bool did_read, double seconds,
                               Growth& growth) {
  const std::string tasks = proc_ + std::to_string(pid) + "/task/";
  std::map<int, Thread> threads;
  for (const int tid : numbered_entries(tasks)) {
    const std::string folder = tasks + std::to_string(tid);
    const std::optional<ProcessStat> stat = read_process_stat(folder);
    if (!stat) {
      continue;
    }
    const std::string text = read_file(folder + "/schedstat").value_or("");
    const auto words = system_files::pieces_of(text, ' ');
    const auto nanoseconds = [&words](std::size_t place) {
      return static_cast<double>(system_files::to_number(words[place]).value_or(0));
    };
    const bool timed = words.size() >= 2 && nanoseconds(0) > 0;

    Thread& now = threads[tid] =
        timed ? Thread{nanoseconds(0) * 1e-9, nanoseconds(1) * 1e-9} : Thread{stat->cpu_seconds, 0};
    const Thread last = process.threads[tid];
    const double running = std::max(0.0, now.running - last.running);
    const double queued = std::max(0.0, now.queued - last.queued);
    growth.thread_cpu += running;
    growth.queued += queued;
    growth.has_queue_times = growth.has_queue_times || timed;
    growth.running_now += stat->state == 'R' ? 1 : 0;
    growth.newcomers_running +=
        stat->state == 'R' && last.running == 0 && running + queued < 0.5 * seconds ? 1 : 0;
    // Counting the threads in state D would miss short reads, which end while Funnel has the core.
    // So all of a thread's sleep is put down to what it was last seen to sleep for.
    now.sleeps_for_io = stat->state == 'R' ? last.sleeps_for_io : stat->state == 'D';
    if (seconds > 0 && now.sleeps_for_io.value_or(did_read)) {
      growth.blocked += std::max(0.0, 1 - ((running + queued) / seconds));
    }
    ++growth.threads;
    if (running + queued >= kSaturated * seconds) {
      ++growth.saturated;
      growth.saturated_workers += is_worker(pid, process) ? 1 : 0;
    }
    if (seconds > 0 && running + queued >= 0.1 * seconds) {
      busy_threads_.push_back(folder);
    }
  }
  process.threads = std::move(threads);
}

void ProcessTree::read_process(int pid, Process& process, const ProcessStat& stat, double seconds,
                               Growth& growth) {
  const double own = std::max(0.0, stat.cpu_seconds - process.stat.cpu_seconds);
  growth.own_cpu += own;
  growth.reaped_cpu += std::max(0.0, stat.reaped_cpu_seconds - process.stat.reaped_cpu_seconds);
  process.stat = stat;
  const std::string io = read_file(proc_ + std::to_string(pid) + "/io").value_or("");
  const double read_before = process.read_bytes.value_or(0);
  add_growth(process.read_bytes, system_files::number_of(io, "read_bytes"), growth.read_bytes);
  add_growth(process.written_bytes, system_files::number_of(io, "write_bytes"),
             growth.written_bytes);
  const double wanted_before = growth.thread_cpu + growth.queued;
  read_threads(pid, process, process.read_bytes > read_before, seconds, growth);
  if (stat.state != 'Z') {
    ++growth.processes;
    growth.resident_bytes += static_cast<double>(stat.resident_bytes);
  }
  const double wanted = growth.thread_cpu + growth.queued - wanted_before;
  growth.busy_processes += std::max(own, wanted) >= kSaturated * seconds ? 1 : 0;
}

Period ProcessTree::sample(double seconds) {
  adopt_new_processes();
  busy_threads_.clear();
  Growth growth;
  for (auto member = members_.begin(); member != members_.end();) {
    auto& [pid, process] = *member;
    const std::optional<ProcessStat> stat = read_process_stat(proc_ + std::to_string(pid));
    if (stat && stat->start_seconds == process.stat.start_seconds) {
      read_process(pid, process, *stat, seconds, growth);
      ++member;
    } else {
      cpu_.expect(process.stat.cpu_seconds + process.stat.reaped_cpu_seconds);
      reads_.expect(process.read_bytes.value_or(0));
      writes_.expect(process.written_bytes.value_or(0));
      member = members_.erase(member);
    }
  }
  Period period{.seconds = seconds};
  if (seconds <= 0) {
    return period;
  }
  const double reaped = cpu_.without_expected(growth.reaped_cpu);
  const double cores = (growth.own_cpu + reaped) / seconds;
  const auto rate = [seconds](Handover& handover, const std::optional<double>& bytes) {
    return bytes ? std::optional(handover.without_expected(*bytes) / seconds) : std::nullopt;
  };
  period.cores.add(cores, seconds);
  // The waits of a process that ends between samples are lost, but one like it shows as runnable.
  const double fleeting = cores - (growth.thread_cpu / seconds);
  const double fleeting_queued =
      reaped > 0 ? std::max(0.0, growth.newcomers_running - fleeting) : 0;
  period.fleeting_cores.add(fleeting + fleeting_queued, seconds);
  period.queued.add(growth.has_queue_times ? (growth.queued / seconds) + fleeting_queued
                                           : std::max(0.0, growth.running_now - std::ceil(cores)),
                    seconds);
  period.blocked.add(growth.blocked, seconds);
  period.saturated.add(growth.saturated, seconds);
  period.saturated_workers.add(growth.saturated_workers, seconds);
  period.busy_processes.add(growth.busy_processes, seconds);
  period.processes.add(growth.processes, seconds);
  period.threads.add(growth.threads, seconds);
  period.resident_bytes.add(growth.resident_bytes, seconds);
  period.read_rate.add(rate(reads_, growth.read_bytes), seconds);
  period.write_rate.add(rate(writes_, growth.written_bytes), seconds);
  return period;
}

std::vector<int> ProcessTree::pids() const {
  std::vector<int> running;
  for (const auto& [pid, process] : members_) {
    // A process whose first thread has ended shows as a zombie while its others go on.
    if (process.stat.state != 'Z' || process.threads.size() > 1) {
      running.insert(pid == first_pid_ ? running.begin() : running.end(), pid);
    }
  }
  return running;
}

}  // namespace funnel::watch
