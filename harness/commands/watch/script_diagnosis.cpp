#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "commands/watch/diagnosis.hpp"
#include "runtime/probe/receiver.hpp"
#include "views/terminal/script_view.hpp"

namespace funnel::watch {

namespace {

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

std::optional<ScriptAnalysis> script_analysis(const Recording& recording,
                                              const Diagnosis& diagnosis) {
  if (!recording.script || !recording.script->has_reported) {
    return std::nullopt;
  }
  ScriptContext context{.written_bytes_per_second = diagnosis.phases.steady.write_rate.or_zero()};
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
                 script->loops.front().seconds >= diagnosis.phases.steady.seconds / 4
             ? &script->loops.front()
             : nullptr;
}

void add_script_diagnosis(const Recording& recording, Diagnosis& diagnosis) {
  if (recording.script) {
    say_what_is_missing(recording, diagnosis);
  }
  if (!diagnosis.script || diagnosis.script->loops.empty()) {
    return;
  }
  const ScriptAnalysis& script = *diagnosis.script;
  const Loop& loop = script.loops.front();
  diagnosis.findings.insert(diagnosis.findings.begin(), script.findings.begin(),
                            script.findings.end());
  if (telling_loop(diagnosis) == nullptr) {
    diagnosis.summary +=
        fmt::format(" The loop and its functions below cover only {} of that time.",
                    percent_text(loop.seconds / diagnosis.phases.steady.seconds));
    return;
  }
  diagnosis.summary =
      (script.loops.size() > 1 ? fmt::format("Rank {} waits most for data. ", loop.rank) : "") +
      loop_text(loop) + ' ' + diagnosis.summary;
  if (loop.data_wait >= kStarvedShare && diagnosis.gpu.overall.status == GpuStatus::unknown) {
    diagnosis.summary += " Some of that waiting may overlap with work on a GPU.";
  }
}

}  // namespace funnel::watch
