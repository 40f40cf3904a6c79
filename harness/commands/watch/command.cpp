#include "commands/watch/command.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <memory>
#include <thread>

#include "base/clock.hpp"
#include "base/console.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/json.hpp"
#include "base/system_files.hpp"
#include "base/text.hpp"
#include "commands/watch/outputs.hpp"
#include "planning/config/flag_values.hpp"
#include "system/machine/machine.hpp"
#include "targets/job/profile/profiler.hpp"
#include "targets/job/profile/recorded_steps.hpp"
#include "targets/job/watch/watcher.hpp"
#include "views/watch/verdict_view.hpp"
#include "views/watch/views.hpp"

namespace funnel {

namespace {

// Decides when watching a process that was already running has shown enough.
class WatchLength {
 public:
  explicit WatchLength(const std::optional<double>& duration)
      : fixed_(duration.has_value()), end_(duration.value_or(kSeconds)) {}

  [[nodiscard]] double end() const { return end_; }
  [[nodiscard]] bool asked_for_traffic() const { return asked_; }

  void after_period(const watch::Watcher& watcher) {
    const bool all_idle = std::ranges::all_of(watcher.timeline(), &watch::Period::is_idle);
    if (all_idle && !asked_ && watcher.seconds() >= 2 && end_ - watcher.seconds() > 1) {
      asked_ = waiting_ = true;
      end_ = fixed_ ? end_ : watcher.seconds() + (2 * kSeconds);
      tell(wrapped(fmt::format(
          "It is idle. If it is a server, send it requests now: Funnel compares before and "
          "after, and waits up to {:.0f} s.",
          end_ - watcher.seconds())));
    } else if (waiting_ && !all_idle) {
      waiting_ = false;
      end_ = fixed_ ? end_ : watcher.seconds() + kSeconds;
    }
  }

 private:
  static constexpr double kSeconds = 10;
  bool fixed_;
  double end_;
  bool asked_ = false;
  bool waiting_ = false;
};

int running_process(const std::string& typed) {
  const int given = parsed_count(typed, "--pid", INT_MAX);
  const std::filesystem::path folder = system_root() / "proc" / std::to_string(given);
  const std::optional<ProcessStat> stat = read_process_stat(folder);
  if (!stat || (stat->state == 'Z' && numbered_entries(folder / "task").size() < 2)) {
    reject(fmt::format(
        "there is no process {} that this user can see: it may have ended. funnel watch with no "
        "argument lists likely ones.",
        given));
  }
  // top shows the ids of threads too.
  return static_cast<int>(
      system_files::number_of(system_files::text_of(folder / "status"), "Tgid").value_or(given));
}

int watch_process(const WatchOptions& options, watch::Outputs& outputs,
                  const std::optional<double>& duration) {
  catch_interrupts();
  const int pid = running_process(*options.pid);
  // Under another root, the number is not that of a process here.
  const auto profiler = options.no_probe || system_root() != "/"
                            ? nullptr
                            : std::make_unique<Profiler>(options.trace.has_value());
  watch::Watcher watcher(system_root(), pid, {}, wall_seconds(), profiler.get());
  WatchLength length(duration);
  tell(watch::live_heading());
  std::size_t shown = 0;
  while (watcher.seconds() < length.end() && watcher.job_is_running() && !is_interrupted()) {
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::min(watcher.pause(), length.end() - watcher.seconds())));
    if (watcher.sample()) {
      const std::span<const watch::Period> timeline = watcher.timeline();
      // A line a second.
      if (const watch::Period fresh =
              total_of(timeline.subspan(std::min(shown, timeline.size() - 1)));
          fresh.seconds > 0.9) {
        tell(live_line(fresh));
        shown = timeline.size();
      }
      length.after_period(watcher);
    }
  }
  tell(watcher.job_is_running() ? "\n" : "The process has ended.\n\n");
  watch::Recording recording = watcher.finish();
  recording.asked_for_traffic = length.asked_for_traffic();
  const watch::Diagnosis diagnosis = diagnose(recording);
  const std::string json = watch_json(recording, diagnosis, std::nullopt, {});
  print(options.json
            ? json
            : reporting::watch_text(json, diagnosis.script, Style::for_descriptor(STDOUT_FILENO),
                                    options.verbose));
  outputs.save(json);
  outputs.save_trace(recording);
  return is_interrupted() ? 130 : 0;
}

// For a process that runs the probe in itself. It is given the probe's variables as a line of JSON,
// and is watched until it writes to standard input or closes that.
int watch_parent(watch::Outputs& outputs) {
  Profiler profiler;
  watch::Watcher watcher(system_root(), getppid(), {}, wall_seconds(), &profiler);
  print(dump(Json(profiler.variables())) + '\n');
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  for (bool ended = false; !ended;) {
    ended =
        poll(&input, 1, static_cast<int>(1000 * watcher.pause())) > 0 || !watcher.job_is_running();
    watcher.sample();
  }
  watch::Recording recording = watcher.finish();
  recording.has_probe = true;
  watch::Diagnosis diagnosis = diagnose(recording);
  // The process's own command may only start a notebook's kernel.
  diagnosis.next_command.clear();
  const std::string json = watch_json(recording, diagnosis, std::nullopt, {});
  print(reporting::watch_text(json, diagnosis.script, Style(false), false));
  outputs.save(json);
  return 0;
}

struct WatchedRun {
  watch::Recording recording;
  watch::Diagnosis diagnosis;
  watch::JobEnd end;
  bool interrupted = false;
  bool reported = false;
  bool was_cut = false;
};

// Ends one of the runs of --threads, and all that it started.
void end_rerun(watch::Job& job, std::optional<Protection>& protection, WatchedRun& run) {
  run.was_cut = !job.wait(0);
  if (protection) {
    protection->end();
    protection->throw_if_refused();
  } else if (run.was_cut) {
    kill(job.pid(), SIGTERM);
  }
}

WatchedRun run_watched(const WatchOptions& options, watch::Outputs& outputs,
                       const std::optional<double>& duration,
                       const std::map<std::string, std::string>& variables) {
  const auto profiler =
      options.no_probe ? nullptr : std::make_unique<Profiler>(options.trace.has_value());
  std::map<std::string, std::string> added = variables;
  if (options.gpu_steps) {
    profiler->record_steps(parsed_count(*options.gpu_steps, "--gpu-steps", 100));
  }
  if (profiler) {
    added.insert(profiler->variables().begin(), profiler->variables().end());
  }
  std::optional<Protection> protection;
  if (options.threads && !options.in_place) {
    protection.emplace(options.allow_network);
  }
  watch::Job job(options.command, added, protection ? &*protection : nullptr);
  watch::Watcher watcher(system_root(), job.pid(), options.command, job.started(), profiler.get());
  for (bool ended = false; !ended && (!duration || watcher.seconds() < *duration);) {
    // A protected job has nothing to save.
    ended = job.wait(watcher.pause()) || (protection && job.was_interrupted());
    watcher.sample();
  }
  WatchedRun run;
  run.recording = watcher.finish();
  run.recording.has_probe = profiler != nullptr;
  const bool goes_on = !options.threads && !job.wait(0);
  if (options.threads) {
    end_rerun(job, protection, run);
  }
  const watch::Diagnosis& diagnosis = run.diagnosis = diagnose(run.recording);
  if (options.gpu_steps && !(diagnosis.script && diagnosis.script->steps)) {
    tell('\n' + wrapped(no_steps_text(run.recording.script->recorded)));
  }
  if (goes_on) {
    // It may do so for days.
    const std::string json = watch_json(run.recording, diagnosis, std::nullopt, {});
    tell('\n' + reporting::watch_text(json, diagnosis.script, Style::for_descriptor(STDERR_FILENO),
                                      options.verbose));
    outputs.save(json);
    outputs.save_trace(run.recording);
    run.reported = true;
  }
  run.end = job.reap();
  run.interrupted = job.was_interrupted();
  if (run.was_cut) {
    // The kernel's sum leaves out the processes that were killed with it.
    const watch::Period all = total_of(run.recording.timeline);
    run.end = {run.interrupted ? 130 : 0, all.seconds, all.cores.or_zero() * all.seconds};
    run.was_cut = !run.interrupted;
  }
  return run;
}

int watch_job(const WatchOptions& options, watch::Outputs& outputs,
              const std::optional<double>& duration) {
  std::vector<int> limits;
  for (const std::string& typed :
       options.threads ? split(*options.threads, ',') : std::vector<std::string>{}) {
    limits.push_back(parsed_count(typed, "--threads", 1024));
  }
  WatchedRun run;
  std::vector<watch::ThreadRun> runs;
  if (limits.empty()) {
    run = run_watched(options, outputs, duration, {});
  }
  for (const int limit : limits) {
    const std::string count = std::to_string(limit);
    tell(fmt::format("funnel: running with {}\n", counted(limit, "inner thread")));
    run = run_watched(
        options, outputs, duration,
        {{"OMP_NUM_THREADS", count}, {"MKL_NUM_THREADS", count}, {"OPENBLAS_NUM_THREADS", count}});
    runs.push_back({limit, run.end, run.was_cut});
    if (const Loop* loop = telling_loop(run.diagnosis)) {
      runs.back().steps_per_second = loop->steps / loop->seconds;
    }
    if (run.end.status != 0 || run.interrupted) {
      break;
    }
  }
  const Style style = Style::for_descriptor(STDERR_FILENO);
  const watch::Diagnosis& diagnosis = run.diagnosis;
  const std::string json = watch_json(run.recording, diagnosis, run.end.status, runs);
  if (!run.reported) {
    tell('\n' + reporting::watch_text(json, diagnosis.script, style, options.verbose));
  }
  outputs.save(json);
  if (!run.reported) {
    outputs.save_trace(run.recording);
  }
  return run.end.status;
}

}  // namespace

int watch_command(const WatchOptions& options) {
  if (options.pid && !options.command.empty()) {
    reject("give --pid or a command, not both.");
  }
  if (options.threads && options.command.empty()) {
    reject("--threads reruns a command, as in funnel watch --threads 1,2,4 -- python job.py.");
  }
  if ((options.in_place || options.allow_network) && !options.threads) {
    reject(std::string(options.in_place ? "--in-place" : "--allow-network") +
           " goes with --threads. Without that, the command runs once, and as it is.");
  }
  if (options.gpu_steps && (options.command.empty() || options.no_probe || options.threads)) {
    reject("--gpu-steps needs a command, and goes with neither --no-probe nor --threads.");
  }
  const std::optional<double> duration =
      options.duration ? std::optional(parsed_number(*options.duration, "--duration", 0.1, 1e7))
                       : std::nullopt;
  watch::Outputs outputs(options);
  if (options.from_python) {
    return watch_parent(outputs);
  }
  if (options.pid) {
    return watch_process(options, outputs, duration);
  }
  if (options.command.empty()) {
    const std::vector<watch::Candidate> candidates = watch::likely_processes(system_root());
    print(options.json ? candidates_json(candidates)
                       : candidates_text(candidates, Style::for_descriptor(STDOUT_FILENO)));
    outputs.save(candidates_json(candidates));
    return 0;
  }
  if (options.json && !options.output) {
    tell("funnel: standard output is the command's, so JSON is written only with -o.\n");
  }
  return watch_job(options, outputs, duration);
}

}  // namespace funnel
