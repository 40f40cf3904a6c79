#include "experiment/server/server_target.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "experiment/diagnosis/diagnosis.hpp"
#include "system/machine/machine.hpp"
#include "targets/job/watch/watcher.hpp"

namespace funnel {

namespace {

bool is_on_this_machine(const PointSpec& point) {
  const Params& params = point.stages.back().params;
  return params.contains("url") &&
         mentions_any(to_text(params.at("url")), {"://127.", "://localhost", "://[::1]"});
}

// Those about training, and the busy machine, which would blame Funnel's own client.
bool misleads_on_a_server(const Warning& finding) {
  constexpr std::array kIds{"slow_thread", "too_few_workers", "single_thread", "all_cores_normal",
                            "cores_full",  "loader_waits",    "idle",          "busy_machine"};
  return std::ranges::count(kIds, finding.id) > 0;
}

std::optional<ServerAnalysis> analysis_of(watch::Recording recording) {
  // However new the process is, this is all of one steady load.
  recording.from_start = false;
  watch::Diagnosis diagnosis = diagnose(recording);
  if (diagnosis.bound.empty()) {
    return std::nullopt;
  }
  const watch::GpuUse& gpu = diagnosis.gpu;
  const watch::Period& steady = diagnosis.phases.steady;
  ServerAnalysis server{
      .gpu_state = to_text(gpu.overall.status),
      .gpu_evidence = std::string(trim(gpu.overall.evidence + ' ' + gpu.overall.next)),
      .summary = diagnosis.summary,
      .cores = steady.cores.or_zero(),
      .inside = diagnosis.script.value_or(ScriptAnalysis())};
  std::erase_if(diagnosis.findings, misleads_on_a_server);
  server.inside->findings = diagnosis.findings;
  explain_server(*recording.script,
                 gpu.busy_is_own ? std::optional(gpu.busy_percent.value_or(0) / 100) : std::nullopt,
                 steady.busy_processes.or_zero(), server);
  return server;
}

}  // namespace

void ServerTarget::start(const ServerStart& start, const std::vector<std::string>& leftovers) {
  process_.emplace(start, leftovers).await_answer();
}

void ServerTarget::stop() {
  pipeline_->dismiss();
  if (process_) {
    process_->stop();
  }
}

void ServerTarget::get_ready(Result& result) {
  pipeline_->get_ready(result);
  if (process_) {
    warm_up();
  }
}

// A server may listen before its model is loaded, and its first requests are slow.
void ServerTarget::warm_up() {
  const Assignment moment{.most_seconds = 0.3};
  for (;;) {
    try {
      pipeline_->measure({&moment, 1}, [](const std::string& /*activity*/) {});
      return;
    } catch (const Error& error) {
      if (stops_early(error)) {
        throw;
      }
      // The first point will meet it again, and report it.
      if (error.kind() != ErrorKind::unavailable ||
          error.stage() != plan_->points.front().spec.stages.back().name) {
        return;
      }
      process_->wait_for_start(error.what());
    }
  }
}

Measurement ServerTarget::measure_watched(const Assignment& assignment, const Tick& tick) {
  std::optional<Profiler> profiler;
  std::optional<watch::Watcher> watcher;
  std::optional<watch::Recording> recording;
  const auto watch_while = [&](bool is_loaded) {
    if (watcher && !recording) {
      watcher->sample();
      recording = is_loaded ? std::nullopt : std::optional(watcher->finish());
    } else if (is_loaded && !watcher) {
      watcher.emplace(system_root(), process_->pid(), std::vector<std::string>(), wall_seconds(),
                      &profiler.emplace());
    }
  };
  Measurement measurement = pipeline_
                                ->measure({&assignment, 1},
                                          [&](const std::string& activity) {
                                            watch_while(activity == kUnderLoad);
                                            tick(activity);
                                          })
                                .front();
  watch_while(false);
  std::optional<ServerAnalysis>& seen = seen_[assignment.point];
  seen = recording ? analysis_of(std::move(*recording)) : std::nullopt;
  double& others = measurement.load.other_cores;
  measurement.requests->other_cores = others;
  others = seen ? std::max(others - seen->cores, 0.0) : 0;
  return measurement;
}

std::vector<Measurement> ServerTarget::measure(std::span<const Assignment> assignments,
                                               const Tick& tick) {
  const Assignment& assignment = assignments.front();
  const Tick show = [&](const std::string& activity) {
    tick(activity == kUnderLoad ? "" : activity);
  };
  if (!process_) {
    std::vector<Measurement> measurements = pipeline_->measure(assignments, show);
    // Its work cannot be told from that of other processes.
    if (is_on_this_machine(plan_->points[assignment.point].spec)) {
      Measurement& measurement = measurements.front();
      measurement.requests->other_cores = std::exchange(measurement.load.other_cores, 0);
    }
    return measurements;
  }
  try {
    const Measurement measurement = measure_watched(assignment, show);
    process_->throw_if_ended();
    return {measurement};
  } catch (const Error& error) {
    if (!stops_early(error)) {
      process_->throw_if_ended();
    }
    throw;
  }
}

void ServerTarget::describe(std::size_t index, PointResult& point) const {
  if (const auto found = seen_.find(index); found != seen_.end()) {
    point.analysis->server = found->second;
  }
}

}  // namespace funnel
