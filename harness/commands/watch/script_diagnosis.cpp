#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "commands/watch/diagnosis.hpp"
#include "runtime/probe/receiver.hpp"
#include "views/terminal/script_view.hpp"

namespace funnel::watch {

namespace {

bool has_finding(const Diagnosis& diagnosis, std::string_view id) {
  return std::ranges::count(diagnosis.findings, id, &Warning::id) > 0;
}

void withdraw(Diagnosis& diagnosis, std::string_view id) {
  std::erase_if(diagnosis.findings, [id](const Warning& finding) { return finding.id == id; });
}

void correct_advice(const Recording& recording, const Loop& loop, Diagnosis& diagnosis) {
  const bool starved = loop.data_wait >= kStarvedShare;
  const bool needs_speed = starved && !has_finding(diagnosis, "idle_workers") &&
                           !has_finding(diagnosis, "workers_restart");
  if (!needs_speed) {
    withdraw(diagnosis, "too_few_workers");
    withdraw(diagnosis, "single_thread");
    diagnosis.summary = replaced(diagnosis.summary, ", with too few workers", "");
    diagnosis.next_command.clear();
  }
  const bool cores_are_full = has_finding(diagnosis, "all_cores_normal");
  if (loop.step < 1 - kStarvedShare) {
    withdraw(diagnosis, "all_cores_normal");
  }
  if (needs_speed && cores_are_full &&
      recording.script->loaders.at(loop.training.front()).workers > 0) {
    diagnosis.findings.push_back({"cores_full", kCoresFull});
  }
  // What it waits for is no longer a guess.
  if (diagnosis.bound == "waiting") {
    withdraw(diagnosis, "idle");
    diagnosis.summary =
        fmt::format("It uses {:.1f} of {}.", diagnosis.phases.steady.cores.or_zero(),
                    counted(recording.survey.usable_cores(), "core"));
  }
}

void say_what_is_missing(const Recording& recording, Diagnosis& diagnosis) {
  const auto add = [&diagnosis](const std::string& message) {
    diagnosis.findings.push_back({"probe_incomplete", message});
  };
  const ScriptProfile& profile = *recording.script;
  if (!profile.has_reported && recording.survey.mapped.python) {
    add("Funnel could not look inside this Python, so the loop and its functions are missing. " +
        std::string(kProbeNeeds));
  } else if (profile.problems.contains("unknown_pytorch")) {
    add("This PyTorch's DataLoader is not as Funnel expects, so the loop's times are missing or "
        "incomplete.");
  } else if (profile.problems.contains("background_loader")) {
    add("A DataLoader is read in a background thread, so the time that the loop waits for it is "
        "not measured.");
  } else if (profile.problems.contains("bad_message")) {
    add("Some of the probe's figures could not be read, and are left out.");
  }
}

}  // namespace

void add_script_diagnosis(const Recording& recording, Diagnosis& diagnosis) {
  if (!recording.script) {
    return;
  }
  say_what_is_missing(recording, diagnosis);
  if (!recording.script->has_reported) {
    return;
  }
  const Period& steady = diagnosis.phases.steady;
  ScriptContext context{.written_bytes_per_second = steady.write_rate.or_zero()};
  if (diagnosis.gpu.busy_is_own && diagnosis.gpu.busy_percent) {
    // The least busy, since a rank that waits may be the one with that GPU.
    context.gpu_busy_share =
        diagnosis.gpu.least_busy_percent.value_or(*diagnosis.gpu.busy_percent) / 100;
  }
  const ScriptAnalysis& script =
      diagnosis.script.emplace(analyse_script(*recording.script, context));
  if (script.loops.empty()) {
    if (diagnosis.bound == "waiting" && !script.functions.empty()) {
      diagnosis.summary = replaced(diagnosis.summary,
                                   "It may wait for the network, a FUSE mount, a lock or requests.",
                                   "The functions below show where it waits.");
    }
    return;
  }
  const Loop& loop = script.loops.front();
  diagnosis.findings.insert(diagnosis.findings.begin(), script.findings.begin(),
                            script.findings.end());
  // A short loop, or one that hung, says little about the whole job.
  if (loop.seconds < steady.seconds / 4) {
    diagnosis.summary +=
        fmt::format(" The loop and its functions below cover only {} of that time.",
                    percent_text(loop.seconds / steady.seconds));
    return;
  }
  correct_advice(recording, loop, diagnosis);
  diagnosis.summary =
      (script.loops.size() > 1 ? fmt::format("Rank {} waits most for data. ", loop.rank) : "") +
      loop_text(loop) + ' ' + diagnosis.summary;
  if (!context.gpu_busy_share && loop.data_wait >= kStarvedShare &&
      diagnosis.gpu.overall.status == GpuStatus::unknown) {
    diagnosis.summary += " Some of that waiting may overlap with work on a GPU.";
  }
}

}  // namespace funnel::watch
