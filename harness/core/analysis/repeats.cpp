#include "core/analysis/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/analysis/statistics.hpp"

namespace funnel {

namespace {

RequestRecord joined_requests(std::span<const Measurement> runs) {
  RequestRecord all{.rate = runs.front().requests->rate};
  const auto count = static_cast<double>(runs.size());
  for (const Measurement& run : runs) {
    const RequestRecord& one = *run.requests;
    for (const auto field : {&RequestCounts::sent, &RequestCounts::failed,
                             &RequestCounts::timed_out, &RequestCounts::unsent}) {
      all.counts.*field += one.counts.*field;
    }
    all.counts.error = one.counts.error.empty() ? all.counts.error : one.counts.error;
    all.latencies.insert(all.latencies.end(), one.latencies.begin(), one.latencies.end());
    for (const auto field :
         {&RequestRecord::worker_seconds, &RequestRecord::awaiting_seconds,
          &RequestRecord::paused_seconds, &RequestRecord::starved_share, &RequestRecord::cpu_share,
          &RequestRecord::late_share, &RequestRecord::other_cores}) {
      all.*field += one.*field / count;
    }
  }
  return all;
}

}  // namespace

Measurement joined(std::span<const Measurement> runs) {
  Measurement all = runs.back();
  if (all.requests) {
    all.requests = joined_requests(runs);
  }
  all.rounds.clear();
  all.warnings.clear();
  all.load = {};
  const auto count = static_cast<double>(runs.size());
  for (const Measurement& run : runs) {
    all.rounds.insert(all.rounds.end(), run.rounds.begin(), run.rounds.end());
    all.precise = all.precise && run.precise;
    all.load.steal_cores += run.load.steal_cores / count;
    all.load.other_cores += run.load.other_cores / count;
    all.load.own_cores += run.load.own_cores / count;
    all.load.throttled_share += run.load.throttled_share / count;
    for (const Warning& warning : run.warnings) {
      if (std::ranges::count(all.warnings, warning) == 0) {
        all.warnings.push_back(warning);
      }
    }
  }
  // One run of a script may have had pauses, and another none.
  for (Round& round : all.rounds) {
    round.stages.resize(round.stages.empty() ? 0 : all.stages.size());
  }
  for (std::size_t other = 0; other < all.other_ranks.size(); ++other) {
    std::vector<Measurement> own;
    own.reserve(runs.size());
    for (const Measurement& run : runs) {
      own.push_back(run.other_ranks[other]);
    }
    all.other_ranks[other] = joined(own);
  }
  return all;
}

Throughput across_runs(Throughput of_all_rounds, std::span<const Throughput> runs) {
  if (runs.size() < 2 || !of_all_rounds.margin) {
    return of_all_rounds;
  }
  std::vector<double> logs;
  for (const Throughput& run : runs) {
    logs.push_back(std::log(run.items_per_second));
  }
  const auto count = static_cast<double>(runs.size());
  const double margin = student_t(count - 1) * std::sqrt(variance_of(logs) / count);
  of_all_rounds.set_margin(std::max(margin, *of_all_rounds.margin));
  return of_all_rounds;
}

Throughput pooled_runs(std::span<const Throughput> runs) {
  const auto count = static_cast<double>(runs.size());
  Throughput pooled;
  double logs = 0;
  double squares = 0;
  for (const Throughput& run : runs) {
    logs += std::log(run.items_per_second);
    squares += std::pow(run.margin.value_or(0), 2);
    pooled.rounds += run.rounds;
  }
  pooled.items_per_second = std::exp(logs / count);
  pooled.set_margin(std::sqrt(squares) / count);
  return across_runs(pooled, runs);
}

}  // namespace funnel
