#include "views/trace/traces_view.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "base/json_writing.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "results/file/step_keys.hpp"
#include "views/trace/step_section.hpp"

namespace funnel::reporting {

namespace {

// Ranks that differ by less than this of their time merely take turns.
constexpr double kClearLead = 0.05;

Table traces_table(std::span<const ExplainedTrace> traces, bool by_rank) {
  Table table{{"", "step", "compute", "comm.", "copies", "data", "host", "kernels"}, "lrrrrrrr"};
  for (const ExplainedTrace& trace : traces) {
    Cells& row = table.rows.emplace_back(
        Cells{by_rank ? fmt::format("rank {}", trace.rank.value_or(0)) : trace.label,
              trace.steps.steps > 0 ? span_text(trace.steps.seconds) : ""});
    if (const std::optional<GpuTime>& gpu = trace.steps.gpu) {
      for (const auto& [name, share] : kGpuShares) {
        row.push_back(fmt::format("{:.0f}%", 100 * ((*gpu).*share)));
      }
      row.push_back(with_commas(gpu->kernels_per_step));
    }
    row.resize(table.head.size());
  }
  table.drop_empty_columns();
  return table;
}

Section one_trace(const ExplainedTrace& trace) {
  return group({Headline{step_headline(trace.steps)},
                Notice{"", trace.steps.gpu ? ""
                                           : "The trace has no GPU events. If the job used a GPU, "
                                             "record with ProfilerActivity.CUDA too."},
                step_remedies(trace.steps), step_evidence(trace.steps)});
}

Section ranks_answer(std::span<const ExplainedTrace> traces, const LastRank& last) {
  const ExplainedTrace& slowest = traces[last.index];
  const int rank = slowest.rank.value_or(0);
  const std::string wait = percent_text(last.others_wait);
  const bool has_all = std::cmp_less_equal(slowest.world_size.value_or(0), traces.size());
  return group(
      {Headline{last.others_wait >= kClearLead
                    ? fmt::format("The other ranks wait for rank {}: they spend {} more of their "
                                  "time in collectives.",
                                  rank, wait)
                    : fmt::format("No rank holds the others up much. They wait most for rank {}, "
                                  "and that is {} of their time.",
                                  rank, wait)},
       Paragraph{has_all
                     ? ""
                     : fmt::format("These are {} of {} ranks, so they may all wait for another.",
                                   traces.size(), slowest.world_size.value_or(0))},
       Headline{fmt::format("Rank {}: {}", rank, step_headline(slowest.steps))},
       step_remedies(slowest.steps), group({traces_table(traces, true)}),
       step_evidence(slowest.steps)});
}

std::string ratio_text(const ExplainedTrace& base, const ExplainedTrace& other,
                       const RateRatio& ratio) {
  const Interval interval = ratio.interval();
  const Verdict verdict = verdict_of(interval);
  return fmt::format("{} is {:.2f}× as fast as {} ({:.2f} to {:.2f}){}.", other.label, ratio.value,
                     base.label, interval.low, interval.high,
                     verdict == Verdict::unclear ? ", which may be chance" : "");
}

// The kind of the GPU's time whose length in a step changed most.
std::string change_text(const StepAnalysis& base, const StepAnalysis& other) {
  if (!base.gpu || !other.gpu) {
    return "";
  }
  std::string text;
  double most = 0.02 * base.seconds;
  for (const auto& [name, share] : kGpuShares) {
    const double before = (*base.gpu).*share * base.seconds;
    const double after = (*other.gpu).*share * other.seconds;
    if (std::abs(after - before) > most) {
      most = std::abs(after - before);
      text = fmt::format("The largest change is in {}: from {} a step to {}.",
                         share == &GpuTime::host ? "waiting for the host" : kind_text(name),
                         span_beside(std::max(before, after), before),
                         span_beside(std::max(before, after), after));
    }
  }
  return text;
}

Json trace_json_of(const ExplainedTrace& trace) {
  std::optional steps = trace.steps;
  Keys keys;
  step_keys(keys, steps);
  return keys.take();
}

}  // namespace

Section traces_document(std::span<const ExplainedTrace> traces) {
  Section document{"Funnel trace: " + traces.front().label};
  if (const std::optional<LastRank> last = last_rank(traces)) {
    document.add(ranks_answer(traces, *last));
  } else if (traces.size() == 1) {
    document.add(one_trace(traces.front()));
  } else {
    document.add(traces_table(traces, false));
    for (const ExplainedTrace& trace : traces) {
      document.add(group({Paragraph{trace.label + ":"}, one_trace(trace)}));
    }
  }
  return document;
}

Section trace_comparison_document(std::span<const ExplainedTrace> traces,
                                  const TraceComparison& comparison) {
  Section document;
  for (std::size_t index = 1; index < traces.size(); ++index) {
    document.add(Headline{ratio_text(traces.front(), traces[index], comparison.ratios[index - 1])});
    document.add(Paragraph{change_text(traces.front().steps, traces[index].steps)});
  }
  document.add(group({traces_table(traces, false)}));
  document.add(
      Paragraph{"A trace does not show its batch size, so this compares steps. Recording "
                "slows the host, so record both in the same way."});
  return document;
}

Json traces_json(std::span<const ExplainedTrace> traces, const TraceComparison* comparison) {
  Json json = trace_json_of(traces.front());
  const std::optional<LastRank> last = last_rank(traces);
  json["waited_for"] = last ? Json{{"rank", traces[last->index].rank},
                                   {"others_wait_share", rounded(last->others_wait)}}
                            : Json();
  Json& list = json["traces"] = Json::array();
  for (const ExplainedTrace& trace : traces) {
    Json one{{"label", trace.label}, {"file", trace.file}, {"rank", trace.rank}};
    if (comparison != nullptr && !list.empty()) {
      const RateRatio& ratio = comparison->ratios[list.size() - 1];
      const Interval interval = ratio.interval();
      one.update({{"ratio", rounded(ratio.value)},
                  {"low", rounded(interval.low)},
                  {"high", rounded(interval.high)},
                  {"verdict", to_text(verdict_of(interval))}});
    }
    one.update(trace_json_of(trace));
    list.push_back(std::move(one));
  }
  return json;
}

}  // namespace funnel::reporting
