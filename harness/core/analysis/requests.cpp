#include "core/analysis/requests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/analysis/analysis.hpp"

namespace funnel {

namespace {

bool client_limits(const RequestRecord& record, double cores_used, double usable_cores) {
  // libcurl's own work lies within the wait for a reply.
  const double awaiting = record.awaiting_seconds / record.worker_seconds;
  const double own_share = std::max(1 - awaiting, record.cpu_share);
  return record.starved_share >= kStarvedShare || own_share >= 0.5 ||
         cores_used >= kFullShare * usable_cores;
}

// Then the client takes time from the server, which would be faster by itself.
bool fill_cores_together(const Measurement& measurement, const Hardware& hardware) {
  constexpr double kNotableClientShare = 0.15;
  const Load& load = measurement.load;
  const double others = measurement.requests->other_cores;
  const double used = load.own_cores + others;
  // Under a quota, the other CPUs' work says nothing.
  const bool are_full = used >= kFullShare * (hardware.affinity_cpus - load.steal_cores) ||
                        load.throttled_share >= 0.5;
  return others > 0 && are_full &&
         load.own_cores >= kNotableClientShare * std::min(used, hardware.usable_cores);
}

std::string limit_of_load(const Measurement& measurement, const Hardware& hardware) {
  const RequestRecord& record = *measurement.requests;
  if (record.paused_seconds >= 0.1 * record.worker_seconds) {
    return "back_off";
  }
  if (record.rate > 0 && record.late_share < 0.1) {
    return "schedule";
  }
  if (record.rate > 0 ? record.awaiting_seconds < 0.5 * record.worker_seconds
                      : client_limits(record, measurement.load.own_cores, hardware.usable_cores)) {
    return "client";
  }
  return fill_cores_together(measurement, hardware) ? "cores" : "server";
}

std::string resource_of(const std::string& limit) {
  if (limit == "cores") {
    return "cpu";
  }
  return limit == "schedule" ? limit : "server";
}

Warning failures_warning(const RequestCounts& counts) {
  return {"requests_failed",
          fmt::format("{} of {} failed, and are left out of the rate. The commonest cause: {}",
                      with_commas(static_cast<double>(counts.failed)),
                      counted(static_cast<double>(counts.sent), "request"), counts.error)};
}

}  // namespace

void add_requests(const Measurement& measurement, const Hardware& hardware, Analysis& analysis) {
  const RequestRecord& record = *measurement.requests;
  StageCost& sender = analysis.stages.back();
  RequestAnalysis& requests =
      analysis.requests.emplace(RequestAnalysis{record.counts, sender.record.workers, record.rate});
  std::vector<double> latencies = record.latencies;
  std::ranges::sort(latencies);
  if (const std::size_t count = latencies.size(); count > 0) {
    requests.p50 = latencies[count / 2];
    requests.p99 = latencies[count - 1 - (count / 100)];
  }
  requests.limit = limit_of_load(measurement, hardware);

  // The stages alone say nothing of the server.
  analysis.predicted = 0;
  if (requests.limit != "client") {
    const double rate = analysis.measured.items_per_second;
    sender.items_per_second = rate;
    const Limit server{.kind = LimitKind::serial,
                       .resource = resource_of(requests.limit),
                       .stages = {analysis.stages.size() - 1},
                       .items_per_second = rate};
    analysis.limits.insert(analysis.limits.begin(), server);
    analysis.bottleneck = {sender.record.name, server.resource};
  }
  if (requests.failed > 0) {
    analysis.warnings.push_back(failures_warning(requests));
  }
}

}  // namespace funnel
