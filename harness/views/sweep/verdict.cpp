#include "views/sweep/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/gpu_findings.hpp"
#include "funnel/plugin.h"
#include "views/script/script_figures.hpp"
#include "views/sweep/network.hpp"
#include "views/sweep/phrases.hpp"
#include "views/sweep/ranks.hpp"

namespace funnel::reporting {

namespace {

// The share of a limit that the pipeline was seen to reach.
double reached(const Analysis& analysis, const Limit& limit) {
  return analysis.bounded().items_per_second / limit.items_per_second;
}

// Whether another point of the workload gave the slowest stage more workers.
bool has_tried_more_workers(const PointResult& best, const Result& result) {
  const auto workers_at = [&best](const Analysis& analysis) {
    const auto stage = std::ranges::find(analysis.stages, best.analysis->bottleneck.stage,
                                         [](const StageCost& cost) { return cost.record.name; });
    return stage == analysis.stages.end() ? 0 : stage->record.workers * stage->record.inner_threads;
  };
  return std::ranges::any_of(result.points, [&](const PointResult& other) {
    return other.analysis && other.workload == best.workload &&
           workers_at(*other.analysis) > workers_at(*best.analysis);
  });
}

// Whether copies take a share worth saving of a lane that also drives the GPU.
bool takes_turns_with_copies(const Analysis& analysis) {
  const Limit& tightest = analysis.limits.front();
  std::map<std::uint32_t, double> shares;
  for (const std::size_t index : tightest.stages) {
    const StageCost& stage = analysis.stages[index];
    shares[stage.record.resource] +=
        tightest.demand(stage) / tightest.total_demand(analysis.stages);
  }
  return std::min(shares[FUNNEL_RESOURCE_PCIE], shares[FUNNEL_RESOURCE_GPU]) > 0.03;
}

std::string fed_text(const Analysis& analysis) {
  const Limit& gpu = analysis.limits.front();
  if (analysis.stages.size() <= gpu.stages.size() || !analysis.bottleneck.tied_with.empty() ||
      reached(analysis, gpu) < 0.97) {
    return "";
  }
  return analysis.loader_is_partial()
             ? fmt::format(
                   "The part of the loader that ran keeps the {} fed. The part that did not "
                   "run may still starve it: check the real job with funnel watch.",
                   resource_label(gpu))
             : fmt::format("The input keeps the {} fed, so a faster loader would gain nothing.",
                           resource_label(gpu));
}

std::string cpu_remedy(const Analysis& analysis, double usable_cores, const std::string& threads) {
  if (std::ranges::count(analysis.warnings, "unsharded_stream", &Warning::id) > 0) {
    return "More workers will not help until the stream is split between them.";
  }
  const Limit& tightest = analysis.limits.front();
  const std::string& stage = analysis.bottleneck.stage;
  const auto cores = std::ranges::find(analysis.limits, LimitKind::cores, &Limit::kind);
  // A stored point may lack any of these.
  if (cores == analysis.limits.end() || analysis.predicted == 0 || usable_cores == 0) {
    return "";
  }
  // By the prediction, since a machine that is busy with other work leaves the cores idle too.
  const double busy = analysis.predicted * cores->total_demand(analysis.stages);
  if (busy >= 0.93 * usable_cores) {
    return fmt::format("More {} will not help: make {} cheaper, or add cores.", threads, stage);
  }
  if (tightest.kind == LimitKind::lane && tightest.threads(analysis.stages) >= usable_cores &&
      tightest.capacity < usable_cores) {
    return fmt::format("{} has {} for all the cores, and keeps {:.1f} of them busy.", stage,
                       threads, busy);
  }
  return fmt::format("{}: the pipeline keeps {:.1f} of {} busy.",
                     tightest.kind == LimitKind::lane ? "Give " + stage + " more " + threads
                                                      : "More " + threads + " may help a little",
                     busy, counted(usable_cores, "core"));
}

std::string gpu_wait_text(const Analysis& analysis) {
  if (analysis.script) {
    return loop_text(analysis.script->loops.front());
  }
  const double idle = 1 - gpu_busy_share(analysis).value_or(1);
  const std::string share = analysis.model_is_partial() ? "at most " + percent_text(idle)
                            : idle > 0.995              ? "over 99%"
                                                        : percent_text(idle);
  return idle < 0.03
             ? ""
             : fmt::format("The {} {} of the time.",
                           analysis.emulated() ? "emulated GPU would wait" : "GPU waits", share);
}

std::string doubt_text(const PointResult& best, const Result& result) {
  for (const std::vector<Candidate>& workload : workloads_of(result)) {
    const std::vector<Candidate> cheaper = cheaper_than_best(workload);
    if (result.points[workload.front().point].workload != best.workload || cheaper.empty()) {
      continue;
    }
    const PointResult& rival = result.points[cheaper.front().point];
    // The best may only have found a cache that its rival filled.
    if (!clearly_differ(best.analysis->bounded(), rival.analysis->bounded()) ||
        std::ranges::count(rival.analysis->warnings, kSlowFirstTouch, &Warning::id) > 0) {
      return fmt::format("This run cannot tell that from {} {} at {}.",
                         rate_text(rival.analysis->measured.items_per_second),
                         best.analysis->unit(), settings_text(rival, result));
    }
  }
  return "";
}

}  // namespace

std::string verdict_text(const Analysis& analysis, const Params& workload) {
  if (!analysis.is_explained()) {
    return "The result has a rate, but names no slowest stage.";
  }
  const std::string wait = gpu_wait_text(analysis);
  return fmt::format("Slowest stage{}: {}.{}", at_text(workload), slowest_text(analysis),
                     wait.empty() ? "" : " " + wait);
}

KeyFigure rate_figure(const PointResult& point, const Result& result) {
  const Analysis& analysis = *point.analysis;
  const Throughput& measured = analysis.measured;
  const auto rivals = std::ranges::count(result.points, point.workload, &PointResult::workload);
  const char* name = rivals > 1 ? "Best" : "Measured";
  const std::string settings = settings_text(point, result);
  const std::string at = settings.empty() ? "" : " at " + settings;
  const std::string rate = rate_text(measured.items_per_second) + " " + analysis.unit();
  return {
      name + at + analysis.emulation_mark(), rate,
      measured.margin ? "95% interval " + interval_text(measured) : "no interval",
      fmt::format(
          "{}: {} {}{}{}.{}", name, rate,
          measured.margin ? "±" + percent_text(std::max(*measured.margin, 0.001)) : "(no interval)",
          analysis.emulation_mark(), at,
          analysis.model_is_partial() ? " The whole model would reach at most that." : "")};
}

std::vector<std::string> remarks_on_rate(const PointResult& point, const Result& result) {
  const Analysis& analysis = *point.analysis;
  return {doubt_text(point, result),
          analysis.predicted > 0
              ? "Predicted from the stages alone: " + predicted_text(analysis) + "."
              : "",
          pace_text(analysis, result), efficiency_text(analysis)};
}

std::string part_text(const Analysis& analysis) {
  const std::optional<CostliestPart>& part = analysis.bottleneck.part;
  if (!part) {
    return cause_text(analysis);
  }
  const std::string& stage = analysis.bottleneck.stage;
  return fmt::format("Costliest part: {}, {} of {}{}.",
                     part->name == kRest ? "the code outside its named parts" : part->name,
                     percent_text(part->share), stage == "loader" ? "the loader" : stage,
                     part->tied_with.empty() ? "" : ", tied with " + listed(part->tied_with));
}

std::string units_text(const Analysis& analysis) {
  std::vector<std::string> sentences;
  for (const StageCost& stage : analysis.stages) {
    if (const std::optional<Latency>& latency = stage.record.latency) {
      sentences.push_back(fmt::format(
          "Latency of a batch in {}: median {}, 99th percentile {}{}.", stage.record.name,
          span_text(latency->median), span_text(latency->p99),
          latency->batches < 100 ? fmt::format(" (the slowest of only {})", latency->batches)
                                 : ""));
    }
    if (const double on_cpu = total_in(stage.counters, "decoded_on_cpu"); on_cpu > 0) {
      sentences.push_back(fmt::format("{} passed {} of the files to the CPU's decoder.",
                                      stage.record.name, percent_text(on_cpu)));
    }
    const std::string unit = stage.record.fact(FUNNEL_FACT_UNIT);
    if (const double per_item = total_in(stage.counters, unit); per_item > 0) {
      sentences.push_back(fmt::format("That is {} {} a second.",
                                      rate_text(per_item * analysis.measured.items_per_second),
                                      unit));
    }
    if (const double places = total_in(stage.counters, FUNNEL_COUNTER_PLACES); places > 0) {
      sentences.push_back(
          fmt::format("Padding is {} of the batches.",
                      percent_text(total_in(stage.counters, FUNNEL_COUNTER_PADDING) / places)));
    }
  }
  return join(sentences, " ");
}

std::string remedy_text(const PointResult& best, const Result& result) {
  const Analysis& analysis = *best.analysis;
  if (!analysis.is_explained()) {
    return "";
  }
  if (analysis.script) {
    return script_remedy(analysis, result.machine.usable_cores);
  }
  const Limit& tightest = analysis.limits.front();
  const std::string& stage = analysis.bottleneck.stage;
  const std::string threads = threads_noun(threads_in(result));
  const bool on_device = tightest.resource == "gpu" || tightest.resource == "pcie";
  if (analysis.scaling && analysis.scaling->efficiency &&
      analysis.scaling->efficiency->cause == "storage") {
    return "Read from local or faster storage, or read fewer bytes.";
  }
  if (tightest.resource == "network") {
    return network_remedy(analysis, result);
  }
  if (tightest.kind == LimitKind::lane &&
      analysis.stages[tightest.largest_user(analysis.stages)].is_host_bound()) {
    return fmt::format(
        "The GPU waits for {0}'s own thread to give it work. Use a larger batch, or more workers, "
        "as with --set {0}.threads={1:.0f}.",
        stage, tightest.capacity * 2 / analysis.rank_count());
  }
  if (tightest.kind == LimitKind::lane && !on_device && has_tried_more_workers(best, result)) {
    return fmt::format("More {} for {} were tried, and gained nothing.", threads, stage);
  }
  if (tightest.resource == "cpu") {
    const std::size_t rank = analysis.scaling ? analysis.scaling->explained_rank : 0;
    return analysis.scaling && rank < result.ranks.size() && analysis.ranks[rank].is_explained()
               ? cpu_remedy(analysis.ranks[rank], result.ranks[rank].cores, threads)
               : cpu_remedy(analysis, result.machine.usable_cores, threads);
  }
  if (on_device && takes_turns_with_copies(analysis)) {
    return "The copies and the model take turns: overlap them, from pinned memory.";
  }
  if (tightest.resource == "gpu") {
    return fed_text(analysis);
  }
  if (analysis.stages[tightest.largest_user(analysis.stages)].record.batch &&
      tightest.resource == "wait") {
    return fmt::format("{} mostly waits, and takes one batch at a time: shorten its step.", stage);
  }
  if (tightest.resource == "lock") {
    return fmt::format("Shorten the part of {} that only one worker can be in.", stage);
  }
  if (tightest.resource == "pcie") {
    return fmt::format(
        "The copies are the limit: send fewer bytes per {}, and keep them in pinned memory.",
        analysis.item());
  }
  if (tightest.kind == LimitKind::serial) {
    return "More readers only wait longer: use faster storage or smaller files.";
  }
  // A DataLoader is one worker of Funnel's, with workers of its own.
  const double workers = threads_in(result) == ThreadsAre::num_workers
                             ? tightest.threads(analysis.stages)
                             : tightest.capacity;
  return fmt::format(
      "{} mostly waits, so try more workers for it, as with --set {}.threads={:.0f}.", stage, stage,
      workers * 2 / analysis.rank_count());
}

std::string cache_text(const Analysis& analysis, const Result& result) {
  if (!analysis.is_explained()) {
    return "";
  }
  const StageCost& source = analysis.stages.front();
  if (source.record.resource == FUNNEL_RESOURCE_NETWORK) {
    return network_text(analysis);
  }
  const std::optional<DatasetInfo>& dataset = result.dataset.info;
  if (!dataset || source.cache_observed.empty() ||
      !source.counters.contains(FUNNEL_COUNTER_BYTES)) {
    return "";
  }
  std::string text;
  const auto bytes = static_cast<double>(dataset->total_bytes);
  if (source.cache_observed == "warm") {
    text = "Reads came from memory, as they do after the first epoch if the dataset fits.";
  } else if (source.cache_observed == "cold") {
    text = "Reads came from storage, though a host or server may have cached them.";
  } else {
    text = "It could not be verified whether reads came from storage or from memory.";
  }
  if (bytes > 0 && result.machine.available_bytes > 0) {
    text += fmt::format(" The dataset is {}, with {} of memory available.", bytes_text(bytes),
                        bytes_text(static_cast<double>(result.machine.available_bytes)));
  }
  if (const std::optional<OtherCache>& other = analysis.other_cache) {
    text += other->cache == "cold"
                ? fmt::format(
                      " On the first pass the disk allows {} {}, perhaps with help from a "
                      "host's cache.",
                      rate_text(other->items_per_second * analysis.rank_count()), analysis.unit())
                : fmt::format(
                      " If it fitted, {} would allow {} {} rather than {}.", source.record.name,
                      rate_text(other->items_per_second * analysis.rank_count()), analysis.unit(),
                      rate_text(source.items_per_second * analysis.rank_count()));
  }
  return text;
}

}  // namespace funnel::reporting
