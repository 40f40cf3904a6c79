#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/diagnosis/diagnosis.hpp"
#include "targets/job/profile/profiler.hpp"

namespace funnel::watch {

namespace {

// Shares of the steady state. A shorter loop says little about the whole job.
constexpr double kTellingShare = 0.25;

std::vector<std::string> what_is_missing(const Recording& recording) {
  const ScriptProfile& profile = *recording.script;
  std::vector<std::string> sentences;
  if (profile.sampler.was_refused) {
    sentences.push_back(
        fmt::format("Funnel may not read the job's memory, so {} functions are missing. {}",
                    profile.has_samples ? "some" : "its",
                    recording.has_probe
                        ? "Allow that: give a container the SYS_PTRACE capability, set "
                          "kernel.yama.ptrace_scope to 1, or run Funnel as root."
                        : "Run Funnel as root, or start the job with funnel watch -- COMMAND."));
  }
  if (const std::set<std::string>& versions = profile.sampler.unknown_versions; !versions.empty()) {
    sentences.push_back(fmt::format(
        "Funnel cannot read Python {}, so its functions are missing. It knows 3.8 to 3.15.",
        listed({versions.begin(), versions.end()})));
  }
  if (recording.has_probe && !profile.adapted.contains("torch") && recording.survey.mapped.python &&
      recording.survey.mapped.frameworks.contains(kPyTorch)) {
    sentences.push_back("Funnel's probe did not run in this Python, so its loop is missing. " +
                        std::string(kProbeNeeds));
  }
  if (!profile.problems.empty()) {
    sentences.push_back(
        fmt::format("This version of {} is not as Funnel expects, so the loop's times are missing "
                    "or incomplete.",
                    listed({profile.problems.begin(), profile.problems.end()})));
  }
  if (profile.has_lost_messages) {
    sentences.emplace_back("Some of the loop's steps did not reach Funnel, and are left out.");
  }
  return sentences;
}

ScriptContext context_for(const Period& steady) {
  return {.written_bytes_per_second = steady.write_rate.or_zero(),
          .least_loop_seconds = kTellingShare * steady.seconds};
}

// Of the main threads. The samples leave out imports.
double seconds_outside_loops(const ScriptProfile& profile) {
  double seconds = 0;
  for (const auto& [stack, time] : profile.outside_loops) {
    const bool counts = stack.thread.empty() && !stack.has(kInWorker) && !stack.has(kCompiling);
    seconds += counts ? time.seconds : 0;
  }
  return seconds;
}

std::string no_loop_text(const Recording& recording) {
  if (!recording.has_probe) {
    return "To time its loop too, start it with funnel watch -- COMMAND.";
  }
  return "No loop was seen. If it has one, call funnel_bench.step() at each step.";
}

}  // namespace

void fit_phases_to_loop(const Recording& recording, Phases& phases) {
  const std::vector<Loop> loops = recording.script
                                      ? loops_of(*recording.script, context_for(phases.steady))
                                      : std::vector<Loop>{};
  if (loops.empty()) {
    return;
  }
  const std::span<const Period> timeline = recording.timeline;
  const auto begins_after = [&](double time) {
    return static_cast<std::size_t>(std::ranges::find_if(timeline,
                                                         [&](const Period& period) {
                                                           return recording.started + period.start +
                                                                      (period.seconds / 2) >
                                                                  time;
                                                         }) -
                                    timeline.begin());
  };
  const std::size_t first = begins_after(loops.front().start);
  const std::size_t end = begins_after(loops.front().end);
  // Importing is never the steady state, however long it takes.
  const double elsewhere = recording.script->has_samples ? seconds_outside_loops(*recording.script)
                                                         : phases.steady.seconds;
  if (end > first &&
      loops.front().seconds >= kTellingShare * std::min(elsewhere, phases.steady.seconds)) {
    phases.start_up = first > 0 ? std::optional(total_of(timeline.first(first))) : std::nullopt;
    phases.steady = total_of(timeline.subspan(first, end - first));
  }
}

std::optional<ScriptAnalysis> script_analysis(const Recording& recording,
                                              const Diagnosis& diagnosis) {
  if (!recording.script || !(recording.script->has_reported || recording.script->has_samples)) {
    return std::nullopt;
  }
  const Period& steady = diagnosis.phases.steady;
  ScriptContext context = context_for(steady);
  if (cores_are_full(steady, recording.survey.usable_cores())) {
    context.full_cores = steady.cores.or_zero();
  }
  if (diagnosis.gpu.busy_is_own && diagnosis.gpu.busy_percent) {
    // The least busy, since a rank that waits may be the one with that GPU.
    context.gpu_busy_share =
        diagnosis.gpu.least_busy_percent.value_or(*diagnosis.gpu.busy_percent) / 100;
  }
  return analyse_script(*recording.script, context);
}

const Loop* telling_loop(const Diagnosis& diagnosis) {
  const std::optional<ScriptAnalysis>& script = diagnosis.script;
  return script && !script->loops.empty() &&
                 script->loops.front().seconds >= kTellingShare * diagnosis.phases.steady.seconds
             ? &script->loops.front()
             : nullptr;
}

void add_script_diagnosis(const Recording& recording, Diagnosis& diagnosis) {
  if (!recording.script) {
    return;
  }
  if (const std::vector<std::string> missing = what_is_missing(recording); !missing.empty()) {
    diagnosis.findings.insert(diagnosis.findings.begin(), {"probe_incomplete", join(missing, " ")});
  }
  if (!diagnosis.script || diagnosis.bound.empty()) {
    return;
  }
  const ScriptAnalysis& script = *diagnosis.script;
  diagnosis.findings.insert(diagnosis.findings.begin(), script.findings.begin(),
                            script.findings.end());
  if (script.loops.empty()) {
    // A server has none to find.
    if (!recording.survey.mapped.frameworks.empty() && !script.is_server &&
        std::ranges::count(diagnosis.findings, "probe_incomplete", &Warning::id) == 0) {
      diagnosis.summary += ' ' + no_loop_text(recording);
    }
    return;
  }
  const Loop& loop = script.loops.front();
  if (telling_loop(diagnosis) == nullptr) {
    diagnosis.summary += fmt::format(" The loop below covers only {} of that time.",
                                     percent_text(loop.seconds / diagnosis.phases.steady.seconds));
    return;
  }
  diagnosis.cause = cause_of(loop);
  std::string of_loop = loop_text(loop);
  if (script.has_finding("slow_rank")) {
    of_loop = fmt::format("Rank {} holds the others back.", loop.rank);
  } else if (script.loops.size() > 1 && loop.data_wait >= kStarvedShare) {
    of_loop = fmt::format("Rank {} waits most for data. {}", loop.rank, of_loop);
  }
  diagnosis.summary = of_loop + ' ' + diagnosis.summary;
  if (loop.data_wait >= kStarvedShare && diagnosis.gpu.overall.status == GpuStatus::unknown) {
    diagnosis.summary += " Some of that waiting may overlap with work on a GPU.";
  }
}

}  // namespace funnel::watch
