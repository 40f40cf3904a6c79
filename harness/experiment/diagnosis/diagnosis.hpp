// What holds a job back, and why Funnel thinks so. A pure function of the recording.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/script.hpp"
#include "core/spec/notes.hpp"
#include "experiment/diagnosis/gpu_use.hpp"
#include "experiment/diagnosis/phases.hpp"

namespace funnel::watch {

struct Diagnosis {
  // cpu, disk, gpu, balanced or waiting. Empty if it was seen too briefly.
  std::string bound;
  // False where the summary says that evidence is missing.
  bool certain = true;
  std::string summary;
  // As cause_of() gives it. Empty without a telling loop.
  std::string cause;
  Phases phases;
  GpuUse gpu;
  // If anything was seen inside.
  std::optional<ScriptAnalysis> script;
  std::vector<Warning> findings;
  // A command line, or nothing.
  std::string next_command;
};

Diagnosis diagnose(const Recording& recording);

// Threads that queue for every core count, even if another job is what fills them.
bool cores_are_full(const Period& steady, double usable_cores);

// These are parts of it. The first narrows the phases to the loop, if that is the job's main part.
void fit_phases_to_loop(const Recording& recording, Phases& phases);
// It needs the phases and the GPU's use.
std::optional<ScriptAnalysis> script_analysis(const Recording& recording,
                                              const Diagnosis& diagnosis);
// Null without a loop. A short one, or one that hung, says little about the whole job either.
const Loop* telling_loop(const Diagnosis& diagnosis);
void add_script_diagnosis(const Recording& recording, Diagnosis& diagnosis);

// What is amiss in how the job is set up, whatever holds it back.
std::vector<Warning> set_up_findings(const Recording& recording, const Period& steady,
                                     const GpuUse& gpu);

}  // namespace funnel::watch
