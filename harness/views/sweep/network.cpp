#include "views/sweep/network.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/prediction.hpp"

namespace funnel::reporting {

namespace {

double bytes_per_second(const Analysis& analysis) {
  return analysis.measured.items_per_second *
         total_in(analysis.stages.front().counters, FUNNEL_COUNTER_BYTES);
}

// Whether a connection gave clearly less beside the others than it did alone.
bool connections_share_link(const Analysis& analysis) {
  const StageCost& source = analysis.stages.front();
  double alone = 0;
  for (const StageCost& stage : analysis.stages) {
    alone += stage.record.lane == source.record.lane ? stage.service() : 0;
  }
  return source.record.workers > 1 && source.record.workers > 1.2 * alone * source.items_per_second;
}

// With the same workers, and with bandwidth to spare.
double gain_without_latency(const Analysis& analysis, double latency, const Result& result) {
  const Machine& machine = result.machine;
  std::vector<StageCost> costs = analysis.stages;
  StageCost& source = costs.front();
  const double saved = std::min(latency, source.asleep);
  source.wall -= saved;
  source.loaded_asleep = source.asleep -= saved;
  source.items_per_second = source.record.workers / source.wall;
  const double estimate =
      predict(costs, find_limits(costs, machine.usable_cores), machine.affinity_cpus) /
      analysis.predicted;
  // No way of reading gains more than was measured with no reading at all.
  if (result.advice && result.advice->proof) {
    const auto& [stage, gain] = *result.advice->proof;
    return stage == source.record.name ? std::min(estimate, gain.measured) : estimate;
  }
  return estimate;
}

}  // namespace

std::string network_text(const Analysis& analysis) {
  const auto& counters = analysis.stages.front().counters;
  const double requests = total_in(counters, FUNNEL_COUNTER_REQUESTS);
  return fmt::format("It read {}/s over the network.", bytes_text(bytes_per_second(analysis))) +
         (requests > 0
              ? fmt::format(
                    " A request waits {} for its first byte.",
                    span_text(total_in(counters, FUNNEL_COUNTER_FIRST_BYTE_SECONDS) / requests))
              : "");
}

std::string network_remedy(const Analysis& analysis, const Result& result) {
  const StageCost& source = analysis.stages.front();
  const bool is_link = analysis.limits.front().kind == LimitKind::serial;
  if (is_link && connections_share_link(analysis)) {
    return fmt::format(
        "The limit is bandwidth: the connections share {}/s, so more of them will not help. Read "
        "fewer bytes, or use a local copy.",
        bytes_text(bytes_per_second(analysis)));
  }
  const double latency = total_in(source.counters, FUNNEL_COUNTER_FIRST_BYTE_SECONDS);
  if (is_link || latency < source.wall / 2 || analysis.predicted == 0 ||
      result.machine.usable_cores == 0) {
    return fmt::format(
        "The limit is bandwidth: a connection gives {}/s. Try more threads, which shows whether "
        "they share it.",
        bytes_text(bytes_per_second(analysis) / source.record.workers / analysis.rank_count()));
  }
  return fmt::format(
      "The limit is latency: {} of the reading is the wait for a first byte. Keep more requests in "
      "flight, as with --set {}.threads={}. "
      "Large tar shards avoid that wait, and would gain up to {:.1f}× (estimated).",
      percent_text(std::min(latency / source.wall, 1.0)), source.record.name,
      4 * source.record.workers, gain_without_latency(analysis, latency, result));
}

std::string traffic_text(const Traffic& traffic) {
  if (traffic.requests == 0) {
    return "";
  }
  return fmt::format(
      "This run made {}{}, and received {}.",
      counted(static_cast<double>(traffic.requests), "request"),
      traffic.retries > 0
          ? fmt::format(" ({} of them retried)", with_commas(static_cast<double>(traffic.retries)))
          : "",
      bytes_text(static_cast<double>(traffic.bytes)));
}

}  // namespace funnel::reporting
