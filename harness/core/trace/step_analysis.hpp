// Where the time of some recorded steps goes, and why their GPU is idle.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/trace/kernels.hpp"
#include "core/trace/trace.hpp"
#include "sampler/stack_sample.hpp"

namespace funnel {

// A cause of idle time that is smaller than this gets no remedy.
inline constexpr double kNotableIdleShare = 0.03;

struct NamedShare {
  std::string name;
  double share = 0;
};

// Its times count from the start of the step.
struct NamedSpan {
  std::string name;
  double start = 0;
  double seconds = 0;
};

struct IdleCause {
  // One of kGpuUseNames, from "data_wait" on.
  std::string kind;
  // The user's function, with its costliest line. Without stacks, only the name of a module, a
  // label or an operator.
  CodePlace place;
  // Otherwise that line or a later one is meant.
  bool line_is_exact = false;
  // Beneath it: the library's function or the module, the operator, and the call to the driver.
  std::string inside;
  std::string op;
  std::string call;
  // Of the step: "forward", "backward", "optimizer" or "other".
  std::string part;
  double share = 0;
  // Of launches.
  std::optional<double> kernels_per_step;
  // What a step would still take without it.
  std::optional<double> least_seconds;
};

// For all the time of one kind.
struct Remedy {
  std::string kind;
  double share = 0;
  std::optional<double> least_seconds;
  std::string message;
};

struct KernelGroup : KernelKind {
  // Of all kernels' time.
  double share = 0;
};

struct GpuTime {
  std::string device;
  int devices = 1;
  // These sum to 1. Each leaves out what those before it cover.
  double compute = 0;
  double communication = 0;
  double copies = 0;
  double data_wait = 0;
  double host = 0;
  // The largest first, here and below.
  std::vector<IdleCause> causes;
  std::vector<Remedy> remedies;
  double kernels_per_step = 0;
  double median_kernel_seconds = 0;
  std::vector<KernelGroup> libraries;
  std::vector<NamedShare> kernels;
  // Of a typical step. The names are kGpuUseNames.
  std::vector<NamedSpan> timeline;
  // The share of the time that each GPU works, by their numbers. Those above count any GPU's work.
  std::vector<double> busy_shares;

  // "gpu", "communication", "copies", "data" or "host".
  [[nodiscard]] std::string bound() const;
};

inline constexpr std::array<std::pair<const char*, double GpuTime::*>, 5> kGpuShares{
    {{"compute", &GpuTime::compute},
     {"communication", &GpuTime::communication},
     {"copies", &GpuTime::copies},
     {"data_wait", &GpuTime::data_wait},
     {"host", &GpuTime::host}}};

// In the order of StepPart.
inline constexpr std::array kStepPartNames{"other", "forward", "backward", "optimizer",
                                           "data_wait"};

struct StepAnalysis {
  // Zero if the trace marks none. All of it then counts as one.
  int steps = 0;
  double seconds = 0;
  // How many times as long a step took while it was recorded. If that is known, all else here is
  // as it would be without recording.
  std::optional<double> slowdown;
  // Shares of the kernels' time, or without a GPU of the host's. By StepPart.
  std::array<double, kStepPartNames.size()> parts{};
  std::vector<NamedShare> operators;
  // The host in a typical step. The names are kStepPartNames, and "sync".
  std::vector<NamedSpan> timeline;
  std::optional<GpuTime> gpu;

  // These are not stored. Of each step that was timed:
  std::vector<double> step_seconds;
  // Of the time, whether compute hides them or not:
  double in_collectives = 0;
};

// Of a step that is not being recorded.
struct StepPace {
  double seconds = 0;
  // The part of it that the host spends in the loader.
  double wait_seconds = 0;
};

struct TraceSetting {
  // If it is given, only this many count, from the second on. The first begins with an idle GPU
  // and a cold profiler.
  std::optional<std::size_t> steps;
  std::optional<StepPace> pace;
};

// Nothing if there is no GPU work, and next to none of PyTorch's on the CPU.
std::optional<StepAnalysis> analyse_trace(const Trace& trace, const TraceSetting& setting = {});

}  // namespace funnel
