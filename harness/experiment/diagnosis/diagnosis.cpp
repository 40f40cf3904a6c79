#include "experiment/diagnosis/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "results/file/secrets.hpp"

namespace funnel::watch {

namespace {

constexpr double kBusyGpuPercent = 85;
// On average, how many threads or processes must never rest for the CPU to be the limit.
constexpr double kSteadilyBusy = 0.7;

class Judge {
 public:
  Judge(const Recording& recording, const Loop* loop, Diagnosis& diagnosis)
      : loop_(loop),
        survey_(&recording.survey),
        steady_(&diagnosis.phases.steady),
        out_(&diagnosis),
        usable_(recording.survey.usable_cores()),
        cores_(steady_->cores.or_zero()) {}

  void decide() {
    const double gpu = out_->gpu.busy_percent.value_or(0);
    const double blocked = steady_->blocked.or_zero();
    const bool always_active = blocked >= 0.25 && blocked + steady_->runnable() >= 0.75;
    if (gpu >= 100 * kBusyGpu) {
      blame_gpu(gpu);
    } else if (cores_are_full(*steady_, usable_)) {
      blame_all_cores();
    } else if (always_active && blocked >= 0.5 * steady_->runnable()) {
      blame_disk();
    } else if (always_active || busy_count() >= kSteadilyBusy) {
      blame_busy_threads();
    } else {
      blame_waiting();
    }
    doubt_if_gpu_is_unseen();
    if (out_->bound == "cpu" && out_->gpu.busy_is_own) {
      out_->summary += fmt::format(" The GPU waits {:.0f}% of the time.", 100 - gpu);
    }
  }

 private:
  [[nodiscard]] double busy_count() const {
    return std::max({steady_->saturated.or_zero(), steady_->busy_processes.or_zero(),
                     steady_->fleeting_cores.or_zero()});
  }

  [[nodiscard]] std::string cores_text() const {
    return fmt::format("{:.1f} of {}", cores_, counted(usable_, "core"));
  }

  // Whether a finding from inside has a remedy that more workers or cores are not.
  [[nodiscard]] bool is_explained() const {
    return out_->script && std::ranges::any_of(out_->script->findings, [](const Warning& finding) {
             return finding.id != "large_batches" && finding.id != "worker_memory_grows";
           });
  }

  [[nodiscard]] bool waits_for_data() const {
    return loop_->data_wait >= (cause_of(*loop_) == "loader" ? 1 : 2) * kStarvedShare;
  }

  // Whether more workers might help, as far as can be told from inside.
  [[nodiscard]] bool may_need_workers() const {
    return !is_explained() &&
           (loop_ == nullptr ? !(out_->script && out_->script->is_server) : waits_for_data());
  }

  [[nodiscard]] double cost_of_workers() const {
    double cost = 0;
    for (const CostlyFunction& function :
         out_->script ? out_->script->functions : std::vector<CostlyFunction>{}) {
      cost += function.process == "worker" ? function.cost : 0;
    }
    return cost;
  }

  void conclude(const char* bound, const std::string& summary) {
    out_->bound = bound;
    out_->summary = summary;
  }

  void note(const char* id, const std::string& message) { out_->findings.push_back({id, message}); }

  void blame_gpu(double percent) {
    const std::string busy = fmt::format("the GPU is busy {:.0f}% of the time", percent);
    // One core may only be spinning while it waits for the GPU.
    if (percent < kBusyGpuPercent || (cores_are_full(*steady_, usable_) && cores_ > 1.5)) {
      conclude(
          "balanced",
          fmt::format(
              "Balanced: {}, and the job uses {}. Feeding it better could gain {:.0f}% at most.",
              busy, cores_text(), (100 / percent - 1) * 100));
    } else {
      conclude("gpu",
               fmt::format("GPU-bound: {}.{}", busy,
                           busy_count() >= kSteadilyBusy
                               ? " A busy thread is no sign against that: CUDA waits by spinning."
                               : ""));
    }
    if (!out_->gpu.busy_is_own) {
      out_->certain = false;
      out_->summary += " That figure is the whole device's, and may be another job's work.";
    } else if (out_->gpu.others_percent > 20) {
      out_->certain = false;
      out_->summary += fmt::format(" But {:.0f} points of that are other processes' work.",
                                   out_->gpu.others_percent);
      note("gpu_shared", "It shares the GPU, so what it would do with one to itself is unknown.");
    }
    if (out_->gpu.least_busy_percent.value_or(percent) < percent - 30) {
      note("gpus_uneven",
           fmt::format("That is its busiest GPU. Another is busy only {:.0f}% of the time.",
                       *out_->gpu.least_busy_percent));
    }
  }

  void blame_all_cores() {
    conclude("cpu", fmt::format("CPU-bound: it uses {}.", cores_text()));
    const double runnable = steady_->runnable();
    if (steady_->throttled_share.or_zero() > 0.05) {
      return;
    }
    const bool is_crowded = runnable > (1.5 * usable_) + 0.75;
    // The remedy for the loader comes first, and a few threads too many change little.
    if (usable_ >= 2 && (is_crowded || cores_ >= kFullShare * usable_)) {
      explain_full_cores(is_crowded);
    }
    if (is_crowded) {
      note("oversubscribed",
           fmt::format("{:.0f} threads want {}, and wait for one {} of the time. {}", runnable,
                       counted(usable_, "core"), percent_text(steady_->queued.or_zero() / runnable),
                       crowding_remedy()));
    }
  }

  // A job may also limit its libraries' threads in its code, which then shows in their number.
  [[nodiscard]] std::string crowding_remedy() const {
    const bool has_pools = steady_->runnable() > 1.3 * steady_->processes.or_zero() &&
                           !survey_->is_set_to("OMP_NUM_THREADS", "1");
    return has_pools ? "Libraries start a thread per core in every worker: set OMP_NUM_THREADS=1 "
                       "and MKL_NUM_THREADS=1, or use fewer workers."
                     : "Use fewer workers or threads.";
  }

  // Full cores are no sign against workers where there are none: the step's threads spin meanwhile.
  void ask_for_parallel_loading() {
    if (loop_->loads_by_itself()) {
      note("too_few_workers",
           "The loader has no workers, so the step waits while each batch is loaded. Give it some, "
           "as with num_workers.");
    } else {
      note("loader_waits",
           "The job leaves cores unused while the loop waits for data. Load more items at once, "
           "with more "
           "workers or threads, and prefetch them.");
    }
  }

  void explain_full_cores(bool is_crowded) {
    if (is_explained()) {
      return;
    }
    // Seen from outside, PyTorch's workers that never rest may well be starving their loop.
    const bool may_starve = !out_->script && survey_->mapped.frameworks.contains(kPyTorch) &&
                            steady_->saturated_workers.or_zero() >= kSteadilyBusy;
    const bool is_loaders = loop_ != nullptr ? waits_for_data() || loop_->loader_fills_cores()
                                             : cost_of_workers() >= kStarvedShare;
    if (loop_ != nullptr && loop_->loads_by_itself()) {
      ask_for_parallel_loading();
    } else if (is_loaders) {
      note("cores_full", kCoresFull);
    } else if (!is_crowded && (loop_ == nullptr ? !may_starve : loop_->step >= 1 - kStarvedShare)) {
      note("all_cores_normal",
           "Using every core is normal: numerical libraries and loaders take all that they are "
           "given. funnel watch --threads shows what fewer would cost.");
    }
  }

  void blame_disk() {
    const std::optional<double> read = steady_->read_rate.value();
    const double written = steady_->write_rate.or_zero();
    std::string traffic = read ? fmt::format("It reads {}/s from storage", bytes_text(*read))
                               : "Its traffic is not ours to read";
    if (written > read.value_or(0)) {
      traffic += fmt::format(", and writes {}/s", bytes_text(written));
    }
    conclude("disk",
             fmt::format(
                 "Disk-bound: on average {:.1f} of its threads wait for I/O, and {:.1f} work. {}.",
                 steady_->blocked.or_zero(), steady_->runnable(), traffic));
    if (read.value_or(0) + written == 0) {
      out_->certain = false;
      out_->summary += " A network file system or a driver makes threads wait in the same way.";
    }
  }

  void blame_busy_threads() {
    const double busy = std::max(steady_->saturated.or_zero(), steady_->busy_processes.or_zero());
    const double idle = std::max(usable_ - steady_->runnable(), 0.0);
    const bool in_workers = steady_->saturated_workers.or_zero() >= kSteadilyBusy;
    if (!may_need_workers()) {
      conclude("cpu", fmt::format("CPU-bound: it uses {}.", cores_text()));
    } else if (loop_ != nullptr && !in_workers &&
               (steady_->runnable() >= 1.3 || loop_->workers > 0)) {
      conclude("cpu", fmt::format("It uses {}.", cores_text()));
      ask_for_parallel_loading();
    } else if (in_workers || steady_->runnable() >= 1.6) {
      conclude("cpu", fmt::format("CPU-bound, with too few workers: it uses {}.", cores_text()));
      note("too_few_workers",
           fmt::format("{}, and the job leaves {:.1f} cores unused. If those workers are a "
                       "loader's, add more, as with "
                       "num_workers.",
                       busy < 1.5 ? "One worker process is saturated"
                                  : fmt::format("{:.0f} workers are saturated", busy),
                       idle));
    } else {
      blame_one_thread();
    }
  }

  void blame_one_thread() {
    if (steady_->saturated.or_zero() >= 0.3 || steady_->busy_processes.or_zero() < kSteadilyBusy) {
      conclude("cpu", fmt::format("CPU-bound on one thread: it uses {}.", cores_text()));
      note("single_thread",
           "One thread is always at work, and the job asks for no more, so more cores will not "
           "help. If it loads data, give that to workers, as with num_workers.");
      return;
    }
    out_->certain = false;
    conclude("cpu",
             fmt::format("Probably CPU-bound, on one thread at a time: it uses {}.", cores_text()));
    note("single_thread",
         fmt::format("Its threads add up to about one core, as they do behind {}. If so, more "
                     "processes help and "
                     "more cores do not. But they may also be waiting for something else.",
                     survey_->mapped.python ? "Python's global lock" : "one lock"));
  }

  void doubt_if_gpu_is_unseen() {
    if (!survey_->launcher().empty()) {
      out_->certain = false;
      out_->summary +=
          " But that is " + survey_->launcher() + " alone, and not the job that it starts.";
    } else if (out_->gpu.overall.status == GpuStatus::unknown && !out_->gpu.busy_percent &&
               out_->bound != "disk") {
      out_->certain = false;
      out_->summary +=
          " But a GPU's work could not be seen, and a job waits for one by spinning or asleep.";
    }
  }

  void blame_waiting() {
    if (loop_ != nullptr || is_explained()) {
      conclude("waiting", fmt::format("It uses {}.", cores_text()));
      if (loop_ != nullptr && may_need_workers()) {
        ask_for_parallel_loading();
      }
      return;
    }
    if (steady_->is_idle()) {
      conclude("waiting", "Waiting: it is idle.");
      note(
          "idle",
          "It did next to nothing meanwhile. If it is a server, watch again and send it requests.");
      return;
    }
    conclude(
        "waiting",
        fmt::format(
            "Waiting on something else: it uses {}, and no thread, disk or GPU is kept busy. {}",
            cores_text(),
            out_->script && !out_->script->functions.empty() && !out_->script->is_server
                ? "The functions below show where it waits."
                : "It may wait for the network, a FUSE mount, a lock or requests."));
  }

  // Null unless the probe saw one for much of the time.
  const Loop* loop_;
  const Survey* survey_;
  const Period* steady_;
  Diagnosis* out_;
  double usable_;
  double cores_;
};

std::string advise_command(const Recording& recording, const Diagnosis& diagnosis) {
  const Survey& survey = recording.survey;
  if (diagnosis.script && !diagnosis.script->loops.empty()) {
    const Loop& loop = diagnosis.script->loops.front();
    return loop.data_wait >= kStarvedShare || cause_of(loop) != "step"
               ? command_to_advise_on(survey.command)
               : "";
  }
  // Its functions say more than a test of some dataset would.
  if (diagnosis.script && !survey.likely_dataset) {
    return "";
  }
  if (diagnosis.bound.empty() ||
      (diagnosis.bound == "waiting" && diagnosis.phases.steady.is_idle())) {
    return "";
  }
  std::string command =
      "funnel advise " + (survey.likely_dataset ? shell_word(*survey.likely_dataset) : "DATASET");
  if (diagnosis.bound == "disk") {
    command += " --set disk_read.cache=cold";
  }
  const double workers = std::round(diagnosis.phases.steady.processes.or_zero() - 1);
  if (workers >= 1 && survey.mapped.frameworks.contains(kPyTorch)) {
    command += fmt::format(" --threads {:.0f}", workers);
  }
  return command;
}

}  // namespace

bool cores_are_full(const Period& steady, double usable_cores) {
  return steady.runnable() >= kFullShare * usable_cores ||
         (steady.throttled_share.or_zero() > 0.5 && !steady.is_idle());
}

Diagnosis diagnose(const Recording& recording) {
  constexpr double kEnoughSeconds = 1;
  Diagnosis diagnosis;
  diagnosis.phases =
      phases_of(recording.timeline, recording.from_start, recording.asked_for_traffic);
  fit_phases_to_loop(recording, diagnosis.phases);
  const Period& steady = diagnosis.phases.steady;
  diagnosis.gpu = gpu_use_of(recording, steady);
  diagnosis.script = script_analysis(recording, diagnosis);
  Judge(recording, telling_loop(diagnosis), diagnosis).decide();
  if (diagnosis.phases.before_traffic) {
    diagnosis.summary +=
        fmt::format(" That is of the {:.1f} s in which it had work.", steady.seconds);
  }
  if (steady.is_too_short()) {
    diagnosis.bound.clear();
    diagnosis.certain = false;
    diagnosis.summary =
        fmt::format("It was seen for {:.2g} s, which is too short to judge.", steady.seconds);
    diagnosis.findings.clear();
  } else if (steady.seconds < kEnoughSeconds) {
    diagnosis.certain = false;
    diagnosis.summary += fmt::format(" That rests on only {:.2g} s.", steady.seconds);
  }
  for (Warning& finding : set_up_findings(recording, steady, diagnosis.gpu)) {
    diagnosis.findings.push_back(std::move(finding));
  }
  diagnosis.next_command = advise_command(recording, diagnosis);
  add_script_diagnosis(recording, diagnosis);
  return diagnosis;
}

}  // namespace funnel::watch
