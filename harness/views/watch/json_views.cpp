#include <algorithm>

#include "base/json_writing.hpp"
#include "results/file/script_keys.hpp"
#include "results/file/secrets.hpp"
#include "system/machine/affinity.hpp"
#include "views/watch/views.hpp"

namespace funnel::watch {

namespace {

// A counter that went back must not make the file unreadable.
Json average_json(const Average& average) {
  return average.value() ? Json(rounded(std::max(average.or_zero(), 0.0))) : Json();
}

Json gpu_period_json(const GpuPeriod& gpu) {
  return {{"utilization_percent", average_json(gpu.job_utilization)},
          {"memory_bytes", average_json(gpu.job_memory_bytes)},
          {"device_utilization_percent", average_json(gpu.utilization)},
          {"device_memory_bytes", average_json(gpu.memory_bytes)},
          {"device_pcie_in_bytes_per_second", average_json(gpu.pcie_to_gpu)},
          {"device_pcie_out_bytes_per_second", average_json(gpu.pcie_from_gpu)}};
}

Json period_json(const Period& period) {
  return {{"start_seconds", rounded(period.start)},
          {"seconds", rounded(period.seconds)},
          {"cores_used", average_json(period.cores)},
          {"runnable_threads", rounded(period.runnable())},
          {"queued_threads", average_json(period.queued)},
          {"io_waiting_threads", average_json(period.blocked)},
          {"saturated_threads", average_json(period.saturated)},
          {"throttled_share", average_json(period.throttled_share)},
          {"read_bytes_per_second", average_json(period.read_rate)},
          {"written_bytes_per_second", average_json(period.write_rate)},
          {"processes", average_json(period.processes)},
          {"threads", average_json(period.threads)},
          {"resident_bytes", average_json(period.resident_bytes)},
          {"private_bytes", average_json(period.private_bytes)},
          {"gpus", array_of(period.gpus, gpu_period_json)}};
}

Json judgement_json(const GpuJudgement& judgement) {
  return {{"state", to_text(judgement.status)},
          {"evidence", judgement.evidence},
          {"next", null_if_unknown(judgement.next)}};
}

Json gpu_use_json(const Recording& recording, const GpuUse& use) {
  Json json = judgement_json(use.overall);
  Json& devices = json["devices"] = Json::array();
  for (std::size_t index = 0; index < recording.gpus.size(); ++index) {
    const GpuSightings& gpu = recording.gpus[index];
    Json device{{"name", gpu.identity.name},
                {"pci_bus_id", gpu.identity.bus_id},
                {"mig", gpu.identity.mig}};
    device.update(judgement_json(use.devices[index]));
    device["total_memory_bytes"] = gpu.state.memory_total_bytes;
    device["job_processes"] = gpu.job_processes.size();
    device["context_bytes"] = gpu.job_memory_bytes;
    device["opened_by"] = gpu.job_processes.empty()
                              ? Json()
                              : null_if_unknown(recording.survey.mapped.context_opener());
    devices.push_back(device);
  }
  return json;
}

}  // namespace

std::string watch_json(const Recording& recording, const Diagnosis& diagnosis,
                       std::optional<int> exit_status, std::span<const ThreadRun> runs) {
  const Survey& survey = recording.survey;
  const Phases& phases = diagnosis.phases;
  const auto phase_json = [](const std::optional<Period>& period) {
    return period ? period_json(*period) : Json();
  };
  Json json;
  json["watch_schema_version"] = kWatchSchemaVersion;
  json["pid"] = recording.pid;
  json["command"] = survey.command;
  json["exit_status"] = exit_status;
  json["bound"] = null_if_unknown(diagnosis.bound);
  json["certain"] = diagnosis.certain;
  json["summary"] = diagnosis.summary;
  json["cause"] = null_if_unknown(diagnosis.cause);
  json["cores_used"] = rounded(phases.steady.cores.or_zero());
  json["usable_cores"] = survey.usable_cores();
  json["affinity"] = {{"busy_threads", null_if_unknown(cpu_list_text(survey.busy_cpus))},
                      {"all_threads", null_if_unknown(cpu_list_text(survey.allowed_cpus))},
                      {"available", null_if_unknown(cpu_list_text(survey.available_cpus))}};
  json["gpu"] = gpu_use_json(recording, diagnosis.gpu);
  json["findings"] = messages_json(diagnosis.findings);
  std::optional<ScriptAnalysis> script = diagnosis.script;
  Keys keys;
  script_keys(keys, script);
  json.update(keys.take());
  json["next_command"] = null_if_unknown(diagnosis.next_command);
  json["frameworks"] =
      array_of(survey.mapped.frameworks, [](const auto& entry) { return entry.first; });
  json["libraries"] = array_of(survey.mapped.libraries, [](const auto& entry) {
    return Json{{"path", entry.first}, {"kind", entry.second}};
  });
  json["variables"] = survey.variables;
  json["thread_runs"] = array_of(runs, [](const ThreadRun& run) {
    return Json{{"threads", run.threads},
                {"wall_seconds", rounded(run.end.wall_seconds)},
                {"cpu_seconds", rounded(run.end.cpu_seconds)},
                {"steps_per_second", rounded(run.steps_per_second)},
                {"exit_status", run.was_cut ? Json() : Json(run.end.status)}};
  });
  json["watcher_cpu_seconds"] = rounded(recording.watcher_cpu_seconds);
  json["start_up"] = phase_json(phases.start_up);
  json["before_traffic"] = phase_json(phases.before_traffic);
  json["steady"] = period_json(phases.steady);
  json["timeline"] = array_of(recording.timeline, period_json);
  remove_secrets_from_recording(json);
  return dump(json, 1) + "\n";
}

std::string candidates_json(std::span<const Candidate> candidates) {
  Json json;
  json["processes"] = array_of(candidates, [](const Candidate& candidate) {
    return Json{{"pid", candidate.pid},
                {"command", candidate.command},
                {"cores_used", rounded(candidate.cores)},
                {"resident_bytes", candidate.resident_bytes},
                {"reasons", candidate.reasons}};
  });
  return dump(json, 1) + "\n";
}

}  // namespace funnel::watch
