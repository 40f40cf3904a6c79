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

std::string limit_of_load(const Measurement& measurement, double usable_cores) {
  const RequestRecord& record = *measurement.requests;
  if (record.paused_seconds >= 0.1 * record.worker_seconds) {
    return "back_off";
  }
  if (record.rate == 0) {
    return client_limits(record, measurement.load.own_cores, usable_cores) ? "client" : "server";
  }
  if (record.late_share < 0.1) {
    return "schedule";
  }
  return record.awaiting_seconds >= 0.5 * record.worker_seconds ? "server" : "client";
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
  requests.limit = limit_of_load(measurement, hardware.usable_cores);

  // The stages alone say nothing of the server.
  analysis.predicted = 0;
  if (requests.limit != "client") {
    const double rate = analysis.measured.items_per_second;
    sender.items_per_second = rate;
    const Limit server{.kind = LimitKind::serial,
                       .resource = requests.limit == "schedule" ? "schedule" : "server",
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
