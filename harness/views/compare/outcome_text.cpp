#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/compare/differences.hpp"
#include "experiment/compare/outcome.hpp"
#include "views/terminal/verdict_view.hpp"

namespace funnel {

namespace {

// Names come from files, and a line break in one could pass for a line of the answer.
std::string on_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::string line(const std::string& text, std::size_t indent = 0) {
  return wrapped(on_one_line(text), indent, 2);
}

std::string table_of(std::vector<Cells> rows, std::string_view alignment, const Style& style) {
  for (Cells& row : rows) {
    std::ranges::transform(row, row.begin(), on_one_line);
  }
  return labelled_table(std::move(rows), alignment, style);
}

std::string factor_text(double ratio) {
  return ratio < 0.1 || ratio >= 100 ? rate_text(ratio) : fmt::format("{:.2f}", ratio);
}

std::string interval_text(const Interval& interval) {
  return factor_text(interval.low) + " to " + factor_text(interval.high);
}

std::string best_line(const Standing& entry) {
  const Throughput& rate = entry.best->pooled;
  const Analysis& analysis = entry.best->typical();
  const std::size_t runs = entry.best->runs.size();
  Params settings = entry.best->params;
  std::erase_if(settings,
                [&](const auto& param) { return entry.best->workload.contains(param.first); });
  return line(
      fmt::format("{}: {} {}{}{} at {}{}.{}", entry.side->label, rate_text(rate.items_per_second),
                  analysis.unit(),
                  rate.margin ? " ±" + percent_text(std::max(*rate.margin, 0.001)) : "",
                  analysis.emulation_mark(), params_text(settings),
                  runs > 1 ? fmt::format(", over {} runs", runs) : "",
                  analysis.is_explained() ? " Slowest stage: " + slowest_text(analysis) + "." : ""),
      2);
}

std::string cost_table(const Standings& standings, const Style& style) {
  const auto cell = [](const std::optional<double>& dollars) {
    return dollars ? dollars_text(*dollars) : "-";
  };
  const std::optional<DatasetInfo>& dataset = standings.entries.front().side->first().dataset.info;
  std::vector<Cells> rows{
      {"cost", "per hour", "per million " + standings.entries.front().best->typical().item() + "s",
       dataset ? "per epoch of " + with_commas(static_cast<double>(dataset->items)) : "per epoch"}};
  bool priced = false;
  for (const Standing& entry : standings.entries) {
    priced = priced || entry.side->price;
    rows.push_back({entry.side->label + entry.best->typical().emulation_mark(),
                    cell(entry.side->price), cell(entry.cost_per_million),
                    cell(entry.cost_per_epoch)});
  }
  if (std::ranges::none_of(standings.entries, &Standing::has_notable_epoch)) {
    std::ranges::for_each(rows, [](Cells& row) { row.pop_back(); });
  }
  return priced ? '\n' + table_of(rows, "lrrr", style) : "";
}

std::string standings_text(const Standings& standings, const Style& style) {
  const std::string workload = params_text(
      standings.entries.empty()
          ? standings.workload
          : without_unused_size(standings.workload, standings.entries.front().best->typical()));
  const std::string winners = winners_text(standings);
  std::string text = style.bold(line((workload.empty() ? "Best points." : "At " + workload + ".") +
                                     (winners.empty() ? "" : " " + winners)));
  for (const Standing& entry : standings.entries) {
    text += best_line(entry);
  }
  return text + cost_table(standings, style);
}

std::string machines_text(std::span<const Side> sides, const Style& style) {
  std::string text;
  for (const DifferingTrait& trait : differing_traits(sides)) {
    std::vector<std::string> values;
    values.reserve(sides.size());
    for (std::size_t index = 0; index < sides.size(); ++index) {
      values.push_back(fmt::format("{} ({})", trait.values[index], sides[index].label));
    }
    text += line(trait.name + ": " + join(values, "; "), 2);
  }
  return text.empty() ? "The files show no difference between the machines.\n"
                      : style.bold("The machines differ in:\n") + text;
}

std::string best_against_best(const Match& match) {
  const std::string workload =
      params_text(without_unused_size(match.base->workload, match.base->typical()));
  return line(
      fmt::format("Best against best{}: {}× ({}), {}{}.", workload.empty() ? "" : " at " + workload,
                  factor_text(match.ratio.value), interval_text(match.interval),
                  to_text(match.verdict), because_text(match)),
      2);
}

std::string points_table(const Comparison& comparison, const Style& style) {
  std::vector<Cells> rows{{"point", "ratio", "95% interval", "verdict", "cause"}};
  for (const Match& match : comparison.points) {
    rows.push_back({params_text(without_unused_size(match.base->params, match.base->typical())),
                    factor_text(match.ratio.value), interval_text(match.interval),
                    to_text(match.verdict) + match.emulation_mark(),
                    match.is_down_to_ranks()
                        ? "the ranks"
                        : match.cause + (match.cause_is_capacity ? "'s cores" : "")});
  }
  return table_of(rows, "lrlll", style);
}

std::string method_text(const Comparison& comparison) {
  const std::vector<Match>& matches =
      comparison.points.empty() ? comparison.best : comparison.points;
  const auto has_few_runs = [](const Match& match) {
    return std::min(match.base->runs.size(), match.other->runs.size()) < kRunsForSpread;
  };
  std::vector<std::string> sentences;
  if (std::ranges::any_of(matches, has_few_runs)) {
    sentences.push_back(fmt::format(
        "With under {} runs a side, the intervals include a margin for drift between runs. To "
        "narrow them, {}.",
        kRunsForSpread,
        comparison.other->first().plain_benchmarks ? "give several files of each as LABEL=FILE"
                                                   : "use funnel run --repeat 5"));
  }
  const auto drift = [](const Match& match) {
    return std::abs(std::log(match.ratio.drift.value_or(1)));
  };
  if (const auto most = std::ranges::max_element(matches, {}, drift);
      most != matches.end() && drift(*most) > 0.03) {
    sentences.push_back(fmt::format(
        "The machine itself ran up to {:.0f}% {} for {}; the {} allow for that.",
        std::abs(*most->ratio.drift - 1) * 100, *most->ratio.drift > 1 ? "faster" : "slower",
        comparison.other->label,
        most->ratio.value == most->ratio.as_measured ? "intervals" : "ratios and their intervals"));
  }
  return sentences.empty() ? "" : '\n' + wrapped(on_one_line(join(sentences, " ")), 2);
}

std::string left_out_text(const Comparison& comparison, const Style& style) {
  std::string text;
  for (const LeftOut& one : comparison.failed) {
    text += style.alert(
        line(fmt::format("Failed in {} at {}: {}", one.side->label,
                         params_text(telling_params(one.point->params, one.side->first())),
                         *one.point->error),
             2));
  }
  for (const LeftOut& one : comparison.unmatched) {
    text += line(fmt::format("Unmatched, only in {}: {}", one.side->label,
                             params_text(telling_params(one.point->params, one.side->first()))),
                 2);
  }
  for (const LeftOut& one : comparison.not_run) {
    text += line(fmt::format("Not run in {}: {}", one.side->label,
                             params_text(telling_params(one.point->params, one.side->first()))),
                 2);
  }
  return text.empty() ? "" : '\n' + text;
}

std::string comparison_text(const Side& base, const Comparison& comparison, const Style& style) {
  std::string text =
      style.bold(line(fmt::format("Throughput of {} ÷ {}:", comparison.other->label, base.label)));
  for (const Match& match : comparison.best) {
    text += best_against_best(match);
  }
  text += comparison.changes.empty() ? "" : line(join(comparison.changes, " "), 2);
  text += comparison.points.empty() ? "  No point was measured in both.\n"
                                    : '\n' + points_table(comparison, style);
  return text + method_text(comparison) + left_out_text(comparison, style);
}

}  // namespace

std::string caveats_text(const Outcome& outcome, const Style& style) {
  std::string text;
  for (const Warning& caveat : outcome.caveats) {
    text += style.caution(line("Warning: " + caveat.message));
  }
  return text;
}

std::string outcome_text(const Outcome& outcome, const Style& style) {
  std::vector<std::string> paragraphs;
  if (!outcome.caveats.empty()) {
    paragraphs.push_back(caveats_text(outcome, style));
  }
  if (const std::string emulation = emulation_title(outcome.sides); !emulation.empty()) {
    paragraphs.push_back(style.caution(line(emulation + ". " + kEmulationText)));
  }
  for (const Standings& standings : outcome.standings) {
    paragraphs.push_back(standings_text(standings, style));
  }
  paragraphs.push_back(machines_text(outcome.sides, style));
  for (const Comparison& comparison : outcome.comparisons) {
    paragraphs.push_back(comparison_text(outcome.sides.front(), comparison, style));
  }
  return join(paragraphs, "\n");
}

std::string gate_text(const Gate& gate, const Style& style) {
  const auto finding_line = [](const GateFinding& finding) {
    return line(fmt::format("{}: {} at {}: {}", finding.reason, finding.label,
                            params_text(finding.params), finding.detail),
                2);
  };
  const std::string name = fmt::format("--fail-if-slower {:g}", gate.percent);
  std::string text;
  if (!gate.doubts.empty()) {
    text += style.caution(line(
        fmt::format("Warning: for {}, it is unclear whether {:g}% was lost. More runs would tell.",
                    counted(static_cast<double>(gate.doubts.size()), "point"), gate.percent)));
    for (const GateFinding& doubt : gate.doubts) {
      text += finding_line(doubt);
    }
  }
  text += gate.passed()
              ? name + " passed.\n"
              : style.alert(name + (gate.trips.empty() ? " failed: no point could be compared.\n"
                                                       : " failed:\n"));
  for (const GateFinding& trip : gate.trips) {
    text += finding_line(trip);
  }
  return text;
}

}  // namespace funnel
