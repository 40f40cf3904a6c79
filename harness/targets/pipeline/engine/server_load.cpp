#include "targets/pipeline/engine/server_load.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "system/machine/load_meter.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"

namespace funnel {

namespace {

using Contents = RequestLog::Contents;

// The part of a load that counts, after its ramp.
struct Steady {
  double start = 0;
  double end = 0;

  [[nodiscard]] double overlap(double from, double to) const {
    return std::max(std::min(to, end) - std::max(from, start), 0.0);
  }
};

// Ends the ramp, and then the load. A slow server gets more time unless the user fixed that.
class LoadTimer {
 public:
  LoadTimer(const MeasureSettings& settings, std::uint64_t workers)
      : settings_(settings), workers_(workers) {}

  bool is_over(std::uint64_t answered) {
    constexpr double kRampShare = 0.15;
    constexpr double kLongestRamp = 5;
    constexpr double kLongestLoad = 20;
    const double now = wall_seconds();
    const double seconds = settings_.max_seconds;
    if (steady.start == 0) {
      // One reply for each worker, but a schedule may have far more workers than it needs.
      const bool is_warm = answered >= std::min<std::uint64_t>(workers_, 32);
      const double most = settings_.extend ? std::max(kLongestRamp, seconds) : seconds / 2;
      if (now - began_ >= (is_warm ? kRampShare * seconds : most)) {
        steady.start = now;
        answered_in_ramp_ = answered;
        meter.emplace();
        show_progress(kUnderLoad);
      }
      return false;
    }
    // Enough windows for an interval.
    const std::uint64_t wanted = std::clamp<std::uint64_t>(7 * workers_, 20, 250);
    const bool has_few = answered - answered_in_ramp_ < wanted;
    steady.end = now;
    return now - steady.start >= (settings_.extend && has_few ? std::max(kLongestLoad, seconds)
                                                              : (1 - kRampShare) * seconds);
  }

  Steady steady;
  std::optional<LoadMeter> meter;

 private:
  MeasureSettings settings_;
  std::uint64_t workers_;
  double began_ = wall_seconds();
  std::uint64_t answered_in_ramp_ = 0;
};

// A moment between two replies, and the items that had been answered by then.
struct Edge {
  double time = 0;
  double items = 0;
};

// Replies may come in bursts of one for each worker, so edges lie a whole number of those apart.
std::vector<Edge> edges_in(const Contents& log, const Steady& steady, std::size_t lap) {
  // If no reply came in the ramp, the first ones took all the time since they were sent.
  const double first_sent = std::ranges::min(log.exchanges, {}, &Exchange::sent).sent;
  std::vector<Edge> edges{{first_sent, 0}};
  double items = 0;
  std::size_t replies = 0;
  for (const Exchange& exchange : log.exchanges) {
    if (exchange.ended <= steady.start) {
      edges.front().time = exchange.ended;
      continue;
    }
    items += exchange.reply == FUNNEL_REPLY_ANSWERED ? static_cast<double>(exchange.items) : 0;
    if (++replies % lap == 0) {
      edges.push_back({exchange.ended, items});
      if (exchange.ended >= steady.end) {
        return edges;
      }
    }
  }
  // Nothing was under way at the end. A long silence before it is a part of the rate.
  const double usual = (edges.back().time - edges.front().time) /
                       static_cast<double>(std::max<std::size_t>(edges.size() - 1, 1));
  if (steady.end - edges.back().time > 2 * usual) {
    edges.push_back({std::max(steady.end, log.exchanges.back().ended), items});
  }
  return edges;
}

// None is without items, so a stall lengthens its window.
std::vector<PipelineRound> windows_between(const std::vector<Edge>& edges) {
  constexpr double kWindows = 10;
  const double length = (edges.back().time - edges.front().time) / kWindows;
  std::vector<PipelineRound> rounds;
  Edge from = edges.front();
  for (const Edge& edge : edges) {
    const bool is_last = &edge == &edges.back();
    const double left = edges.back().time - edge.time;
    const bool may_cut = edge.time - from.time >= 0.99 * length && left >= length / 2 &&
                         edge.items < edges.back().items;
    if (edge.items > from.items && (is_last || may_cut)) {
      rounds.push_back({.items = edge.items - from.items, .seconds = edge.time - from.time});
      from = edge;
    }
  }
  return rounds;
}

const RequestLog::Failure& commonest_failure(const Contents& log) {
  return std::ranges::max_element(log.failures, {},
                                  [](const auto& one) { return one.second.count; })
      ->second;
}

[[noreturn]] void fail_unanswered(const Contents& log, const std::string& stage) {
  if (log.failures.empty()) {
    throw Error(ErrorKind::failed, "no request fitted into the time. Raise --max-seconds.", stage);
  }
  const RequestLog::Failure& failure = commonest_failure(log);
  ErrorKind kind = ErrorKind::failed;
  if (log.answered == 0 && failure.reply != FUNNEL_REPLY_FAILED) {
    kind = failure.reply == FUNNEL_REPLY_REJECTED ? ErrorKind::bad_input : ErrorKind::unavailable;
  }
  throw Error(
      kind,
      fmt::format("{} of {} failed, which leaves nothing to measure: {}",
                  log.exchanges.size() - log.answered,
                  counted(static_cast<double>(log.exchanges.size()), "request"), failure.cause),
      stage);
}

std::vector<double> thinned(std::vector<double> values) {
  constexpr std::size_t kMost = 5000;
  if (values.size() <= kMost) {
    return values;
  }
  std::ranges::sort(values);
  std::vector<double> kept(kMost);
  for (std::size_t index = 0; index < kMost; ++index) {
    kept[index] = values[((2 * index) + 1) * values.size() / (2 * kMost)];
  }
  return kept;
}

// What a schedule still owed at the end had waited at least until then.
std::uint64_t add_backlog(const Contents& log, const Steady& steady,
                          std::vector<double>& latencies) {
  const double from = std::max(log.first_unsent, steady.start);
  const auto count = static_cast<std::uint64_t>(std::max(steady.end - from, 0.0) * log.rate);
  const double paused_until = log.pauses.empty() ? 0 : log.pauses.back().second;
  for (std::uint64_t index = 0; index < count; ++index) {
    if (const double due = from + (static_cast<double>(index) / log.rate); due > paused_until) {
      latencies.push_back(steady.end - due);
    }
  }
  return count;
}

RequestRecord record_of(const Contents& log, const Steady& steady, double workers) {
  constexpr double kLateSeconds = 0.02;
  RequestRecord record{
      .counts = {.sent = log.exchanges.size(),
                 .failed = log.exchanges.size() - log.answered,
                 .error = log.failures.empty() ? "" : commonest_failure(log).cause},
      .rate = log.rate,
      .worker_seconds = workers * (steady.end - steady.start)};
  double late = 0;
  for (const Exchange& exchange : log.exchanges) {
    const bool timed_out = exchange.reply == FUNNEL_REPLY_TIMED_OUT;
    record.counts.timed_out += timed_out ? 1 : 0;
    record.awaiting_seconds += steady.overlap(exchange.sent, exchange.ended);
    if (exchange.ended > steady.start && (timed_out || exchange.reply == FUNNEL_REPLY_ANSWERED)) {
      record.latencies.push_back(exchange.ended - exchange.due);
      late += exchange.sent - exchange.due > kLateSeconds ? 1 : 0;
    }
  }
  for (const auto& [from, to] : log.pauses) {
    record.paused_seconds += workers * steady.overlap(from, to);
  }
  const std::uint64_t backlog = add_backlog(log, steady, record.latencies);
  record.counts.unsent = log.cancelled + backlog;
  record.late_share =
      (late + static_cast<double>(backlog)) / static_cast<double>(record.latencies.size());
  record.latencies = thinned(std::move(record.latencies));
  return record;
}

}  // namespace

ServerLoad load_server(StageRunner& runner, Pipeline& pipeline) {
  const PointSpec& spec = runner.spec();
  const int workers = spec.lanes.back().workers;
  RequestLog& log = runner.stage(spec.stages.size() - 1).requests();
  LoadTimer timer(spec.environment.measure, workers);
  ServerLoad load;
  constexpr std::uint64_t kAnnouncedItems = 1000;
  log.open();
  const Stretch stretch =
      pipeline.run({.lane = spec.lanes.size() - 1,
                    .expected_items = kAnnouncedItems,
                    .is_over = [&] { return log.is_hopeless() || timer.is_over(log.answered()); },
                    .on_stop = [&] { log.close(); }},
                   RankSync());
  load.machine = timer.meter ? timer.meter->read() : Load();
  show_progress("");
  const Contents& contents = log.contents();
  if (!contents.pauses.empty()) {
    // The next point must not cut it short.
    std::this_thread::sleep_for(
        std::chrono::duration<double>(contents.pauses.back().second - wall_seconds()));
  }

  if (contents.answered > 0 && timer.steady.end > 0) {
    load.rounds =
        windows_between(edges_in(contents, timer.steady, contents.rate > 0 ? 1 : workers));
  }
  if (load.rounds.empty()) {
    fail_unanswered(contents, spec.stages.back().name);
  }
  for (PipelineRound& round : load.rounds) {
    round.cpu_items = round.items;
    round.cpu_seconds = round.items * stretch.cpu_seconds_per_item(spec);
  }
  load.requests = record_of(contents, timer.steady, workers);
  const LaneWork& sender = stretch.lanes.back();
  // The idle time includes the ramp, in which every worker waits for its first input.
  const double outside = load.requests.worker_seconds - load.requests.awaiting_seconds;
  load.requests.starved_share =
      std::min(sender.idle_seconds / sender.seconds, outside / load.requests.worker_seconds);
  load.requests.cpu_share = sender.thread_cpu_seconds / sender.seconds;
  return load;
}

}  // namespace funnel
