#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/advice/sections.hpp"
#include "views/sweep/verdict.hpp"

namespace funnel::reporting {

namespace {

std::string rent_text(const Sizing& sizing, const Analysis& analysis) {
  const std::string unit = analysis.unit();
  if (!sizing.now || !sizing.gpu_items_per_second) {
    return "";
  }
  const std::string kept_busy = analysis.script ? "step" : "GPU";
  const bool emulated = analysis.script ? analysis.emulated() : sizing.emulated;
  std::string text =
      fmt::format("To keep the {} ({} {}) 90% busy: {}.", (emulated ? "emulated " : "") + kept_busy,
                  rate_text(*sizing.gpu_items_per_second), unit, sizing.now->summary);
  if (const std::optional<Needs>& after = sizing.after_fixes) {
    const bool faster = after->gpu_items_per_second > 1.05 * *sizing.gpu_items_per_second;
    text += fmt::format(" After the fix{} [{}]{}: {}.", sizing.fix_ids.size() > 1 ? "es" : "",
                        join(sizing.fix_ids, ", "),
                        faster ? fmt::format(", with the GPU at {} {}",
                                             rate_text(after->gpu_items_per_second), unit)
                               : "",
                        after->summary);
  }
  return text;
}

std::string cluster_text(const Sizing& sizing) {
  if (!sizing.cluster || !sizing.cluster->now) {
    return "";
  }
  const ClusterSizing& cluster = *sizing.cluster;
  return fmt::format(
      "For {} with {}: {}.{}",
      cluster.hosts > 1 ? fmt::format("each of {} hosts", cluster.hosts) : "a host",
      counted(cluster.gpus_per_host, sizing.emulated ? "such emulated GPU" : "such GPU"),
      cluster.now->summary,
      cluster.after_fixes ? " After the fixes: " + cluster.after_fixes->summary + "." : "");
}

Table needs_table(const Sizing& sizing) {
  std::vector<Cells> rows{{""},
                          {"cores like these"},
                          {"vCPUs"},
                          {"loader workers there"},
                          {"disk, if not cached"},
                          {"reads a second"},
                          {"working memory, estimated"},
                          {"memory to cache the dataset"}};
  for (const auto& [name, needs] :
       {std::pair{"now", sizing.now}, {"after the fixes", sizing.after_fixes}}) {
    if (!needs) {
      continue;
    }
    const auto known = [](double amount, const std::string& text) {
      return amount > 0 ? text : "-";
    };
    const Cells cells{
        name,
        known(needs->cores.value_or(0),
              rate_text(needs->cores.value_or(0)) + (needs->extrapolated ? " (extrapolated)" : "")),
        known(needs->cores.value_or(0),
              fmt::format("{:.1f} to {:.1f}", needs->vcpus.low, needs->vcpus.high)),
        known(needs->cores.value_or(0), std::to_string(needs->workers)),
        known(needs->disk_bytes_per_second, bytes_text(needs->disk_bytes_per_second) + "/s"),
        known(needs->reads_per_second, rate_text(needs->reads_per_second)),
        bytes_text(needs->working_bytes.low) + " to " + bytes_text(needs->working_bytes.high),
        known(needs->cache_bytes, bytes_text(needs->cache_bytes))};
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].push_back(cells[row]);
    }
  }
  std::erase_if(
      rows, [](const Cells& row) { return std::ranges::count(row, "-") + 1 == std::ssize(row); });
  return sizing.now ? Table{rows.front(),
                            "l" + std::string(rows.front().size() - 1, 'r'),
                            {rows.begin() + 1, rows.end()}}
                    : Table{};
}

std::string epoch_text(const Sizing& sizing) {
  if (!sizing.epoch_seconds) {
    return "";
  }
  std::vector<std::string> parts{span_text(*sizing.epoch_seconds) + " here"};
  if (sizing.epoch_seconds_after_fixes) {
    parts.push_back(span_text(*sizing.epoch_seconds_after_fixes) + " after the fixes");
  }
  if (sizing.epoch_seconds_fed && sizing.epoch_seconds_fed < sizing.epoch_seconds) {
    parts.push_back(span_text(*sizing.epoch_seconds_fed) + " with the GPU 90% busy");
  }
  return fmt::format("At these rates{} an epoch takes {}.",
                     sizing.emulated ? ", with the GPU emulated," : "", listed(parts));
}

std::string threads_text(const Advice& advice, ThreadsAre kind) {
  const Sizing& sizing = advice.sizing;
  if (!sizing.threads_enough || more_readers_help(advice)) {
    return "";
  }
  std::vector<std::string> lower;
  for (const ThreadStep& step : sizing.thread_steps) {
    if (step.threads < *sizing.threads_enough) {
      lower.push_back(fmt::format("{} on {} ({:.0f}% to {:.0f}%)", percent_text(1 - step.share),
                                  step.threads, 100 * (1 - step.high), 100 * (1 - step.low)));
    }
  }
  std::ranges::reverse(lower);
  const int enough = *sizing.threads_enough;
  return fmt::format(
      "On this machine, the fewest {} tried that reach 95% of the best rate: {}{}.{} To hold "
      "a job to that: "
      "{}.",
      threads_noun(sizing.threads_are_inner ? ThreadsAre::inner : kind), enough,
      !sizing.thread_steps.empty() && enough == sizing.thread_steps.back().threads
          ? ", the most that were tried, so more may do better"
          : "",
      lower.empty() ? "" : " Stopping lower costs " + listed(lower) + ".",
      sizing.threads_are_inner
          ? thread_limit_text(enough)
          : fmt::format("num_workers={}, each with {}", enough, thread_limit_text(1)));
}

}  // namespace

Section sizing_section(const Result& result) {
  const Advice& advice = *result.advice;
  const Sizing& sizing = advice.sizing;
  const Analysis& analysis = *result.points[advice.point].analysis;
  return {"The machine that it needs",
          {group({Headline{rent_text(sizing, analysis)}, Paragraph{sizing.caveat},
                  needs_table(sizing)}),
           group({Paragraph{cluster_text(sizing)}}), ranking_section(result),
           Paragraph{epoch_text(sizing)}, Paragraph{cache_text(analysis, result)},
           Paragraph{threads_text(advice, threads_in(result))}}};
}

}  // namespace funnel::reporting
