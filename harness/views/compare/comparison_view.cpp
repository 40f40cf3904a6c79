#include "views/compare/comparison_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/compare/differences.hpp"
#include "results/result/knee.hpp"
#include "results/result/warnings.hpp"
#include "views/compare/contest.hpp"
#include "views/sweep/phrases.hpp"
#include "views/sweep/summary.hpp"
#include "views/sweep/verdict.hpp"

namespace funnel::reporting {

namespace {

std::string factor_text(double ratio) {
  return ratio < 0.1 || ratio >= 100 ? rate_text(ratio) : fmt::format("{:.2f}", ratio);
}

std::string range_text(const Interval& interval) {
  return factor_text(interval.low) + " to " + factor_text(interval.high);
}

List machine_differences(std::span<const Side> sides) {
  List list{"The machines differ in:"};
  for (const DifferingTrait& trait : differing_traits(sides)) {
    std::vector<std::string> values;
    values.reserve(sides.size());
    for (std::size_t index = 0; index < sides.size(); ++index) {
      values.push_back(fmt::format("{} ({})", trait.values[index], sides[index].label));
    }
    list.items.push_back(trait.name + ": " + join(values, "; "));
  }
  return list;
}

std::string best_against_best(const Match& match) {
  return fmt::format("Best against best{}: {}× ({}){}, {}{}.",
                     at_text(without_unused_size(match.base->workload, match.base->typical())),
                     factor_text(match.ratio.value), range_text(match.interval),
                     match.emulation_mark(), to_text(match.verdict), because_text(match));
}

Section best_ratios(const Side& base, const Side& other, const std::vector<Match>& matches) {
  List lines;
  std::ranges::transform(matches, std::back_inserter(lines.items), best_against_best);
  return group({Headline{fmt::format("Throughput of {} ÷ {}:", other.label, base.label)}, lines});
}

// Where the base lacks a workload, the first side that has it stands in.
Section ratios_without_base(const Standings& standings, const Side& base) {
  Section section;
  const Standing& first = standings.entries.front();
  for (const Standing& entry : std::span(standings.entries).subspan(1)) {
    if (first.side != &base) {
      section.add(best_ratios(*first.side, *entry.side,
                              {match_of(*first.side, *first.best, *entry.side, *entry.best)}));
    }
  }
  return section;
}

// What the other columns have no room for.
std::string match_remark(const Match& match) {
  std::string remark;
  if (match.is_down_to_ranks() || match.cause_is_capacity) {
    remark = to_text(match.verdict) + because_text(match) + ". ";
  }
  if (std::abs((match.ratio.as_measured / match.ratio.value) - 1) > 0.005) {
    remark +=
        fmt::format("{:.2f}× before the machine's drift was taken out.", match.ratio.as_measured);
  }
  return remark;
}

std::string match_text(const Match& match, const Comparison& comparison) {
  return params_text(without_unused_size(match.base->params, match.base->typical()),
                     threads_in(comparison.other->first()));
}

Table matches_table(const Comparison& comparison) {
  Table table{{"point", "ratio", "95% interval", "verdict", "cause", ""}, "lrllll"};
  table.terminal_columns = 5;
  for (const Match& match : comparison.points) {
    table.rows.push_back(
        {match_text(match, comparison), factor_text(match.ratio.value), range_text(match.interval),
         to_text(match.verdict) + match.emulation_mark(),
         match.is_down_to_ranks() ? "the ranks"
                                  : match.cause + (match.cause_is_capacity ? "'s cores" : ""),
         match_remark(match)});
  }
  return table;
}

// Empty unless both ended in a server.
Table latencies_table(const Comparison& comparison) {
  Table table{{"latency", "median", "99th percentile", "failed"}, "llll"};
  for (const Match& match : comparison.points) {
    const std::optional<RequestAnalysis>& before = match.base->typical().requests;
    const std::optional<RequestAnalysis>& after = match.other->typical().requests;
    if (before && after) {
      table.rows.push_back(
          {match_text(match, comparison), span_text(before->p50) + " → " + span_text(after->p50),
           span_text(before->p99) + " → " + span_text(after->p99),
           before->failed + after->failed == 0 ? ""
                                               : percent_text(before->failed_share()) + " → " +
                                                     percent_text(after->failed_share())});
    }
  }
  table.drop_empty_columns();
  return table;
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
  return replaced(join(sentences, " "), "\n", " ");
}

List points_left_out(const Comparison& comparison) {
  const auto point_of = [](const LeftOut& one) {
    return point_text(one.point->params, one.side->first());
  };
  List list;
  for (const LeftOut& one : comparison.failed) {
    list.items.push_back(
        fmt::format("Failed in {} at {}: {}", one.side->label, point_of(one), *one.point->error));
  }
  for (const LeftOut& one : comparison.unmatched) {
    list.items.push_back(fmt::format("Unmatched, only in {}: {}", one.side->label, point_of(one)));
  }
  for (const LeftOut& one : comparison.not_run) {
    list.items.push_back(fmt::format("Not run in {}: {}", one.side->label, point_of(one)));
  }
  return list;
}

Section ratios_section(const Side& base, const Comparison& comparison) {
  Section section = best_ratios(base, *comparison.other, comparison.best);
  section.add(Paragraph{join(comparison.changes, " "), 2});
  section.add(Paragraph{comparison.points.empty() ? "No point was measured in both." : "", 2});
  return section;
}

Section point_by_point(const Side& base, const Comparison& comparison) {
  return {
      .heading = fmt::format("{} against {}, point by point", comparison.other->label, base.label),
      .blocks = {matches_table(comparison), group({latencies_table(comparison)}),
                 group({Paragraph{method_text(comparison), 2}}), points_left_out(comparison)},
      .folded = !base.first().plain_benchmarks};
}

// Its advice, if it has any, or else what would widen its lowest best point.
std::string fix_for(const Subject& subject) {
  const Result& result = subject.result;
  if (result.advice && result.advice->combination) {
    std::vector<std::string> actions;
    std::ranges::transform(result.advice->combination->steps, std::back_inserter(actions),
                           &Fix::action);
    return fmt::format("{}: {}.", join(actions, "; "), gain_text(result.advice->combination->gain));
  }
  if (subject.best.empty() || loads_server(result)) {
    return "";
  }
  const PointResult& point = result.points[lowest_rate_among(subject.best, result)];
  const std::string remedy = remedy_text(point, result);
  return remedy.empty() ? part_text(*point.analysis) : remedy;
}

// Sides with the same fix share a line.
List fixes_list(std::span<const Subject> subjects) {
  std::vector<std::pair<std::string, std::vector<std::string>>> fixes;
  for (const Subject& subject : subjects) {
    if (const std::string fix = fix_for(subject); !fix.empty()) {
      auto known = std::ranges::find(fixes, fix, [](auto& one) { return one.first; });
      known = known == fixes.end() ? fixes.insert(known, {fix, {}}) : known;
      known->second.push_back(subject.side->label);
    }
  }
  List list{"What to change:"};
  for (const auto& [fix, labels] : fixes) {
    list.items.push_back(listed(labels) + ": " + fix);
  }
  return list;
}

Section caveat_notices(const Outcome& outcome) {
  Section section;
  for (const Warning& caveat : outcome.caveats) {
    section.add(Notice{"Warning", replaced(caveat.message, "\n", " ")});
  }
  return section;
}

Notice emulation_notice(std::span<const Side> sides) {
  std::vector<std::string> reasons;
  for (const Side& side : sides) {
    for (const StoredResult& file : side.files) {
      for (const Warning& warning : warnings_of(file.result)) {
        const std::string reason = warning.message.substr(warning.message.find(':') + 1);
        if (warning.id == kModelEmulated && std::ranges::count(reasons, reason) == 0) {
          reasons.push_back(reason);
        }
      }
    }
  }
  const std::string title = emulation_title(sides);
  return {title, title.empty() ? "" : std::string(trim(join(reasons, "") + " " + kEmulationText))};
}

List gate_findings(const std::vector<GateFinding>& findings, ThreadsAre kind) {
  List list;
  for (const GateFinding& finding : findings) {
    list.items.push_back(fmt::format("{}: {}{}: {}", finding.reason, finding.label,
                                     at_text(finding.params, kind), finding.detail));
  }
  return list;
}

Section gate_section(const Gate& gate) {
  const std::string doubt =
      fmt::format("for {}, it is unclear whether {:g}% was lost. More runs would tell.",
                  counted(static_cast<double>(gate.doubts.size()), "point"), gate.percent);
  const char* failed = gate.trips.empty() ? "failed: no point could be compared." : "failed:";
  return group({Notice{"Warning", gate.doubts.empty() ? "" : doubt},
                gate_findings(gate.doubts, gate.threads_are),
                Headline{fmt::format("--fail-if-slower {:g} {}", gate.percent,
                                     gate.passed() ? "passed." : failed)},
                gate_findings(gate.trips, gate.threads_are)});
}

}  // namespace

Section cautions_section(const Outcome& outcome) {
  return group({caveat_notices(outcome), emulation_notice(outcome.sides)});
}

Section comparison_answer(const Outcome& outcome) {
  const std::vector<Subject> subjects(outcome.sides.begin(), outcome.sides.end());
  const Side& base = outcome.sides.front();
  Section answer;
  Section pictures = page_only("", {});
  for (const Standings& standings : outcome.standings) {
    answer.add(contest_section(standings, subjects));
    answer.add(page_only("", {ratios_without_base(standings, base)}));
    if (standings.entries.size() > 1 && pictures.blocks.size() < kMostWorkloadsDrawn) {
      pictures.add(Section{.heading = "Side by side" + at_text(standings.workload),
                           .blocks = contest_pictures(standings, subjects),
                           .folded = !pictures.blocks.empty()});
    }
  }
  if (pictures.blocks.empty() && !outcome.standings.empty()) {
    answer.blocks.insert(answer.blocks.begin(),
                         page_only("", {Headline{"No two results measured the same workload."}}));
  }
  for (const Comparison& comparison : outcome.comparisons) {
    answer.add(ratios_section(base, comparison));
  }
  answer.add(page_only("", {fixes_list(subjects)}));
  const List differences = machine_differences(outcome.sides);
  answer.add(
      group({differences, Paragraph{differences.items.empty()
                                        ? "The files show no difference between the machines."
                                        : ""}}));
  for (const Comparison& comparison : outcome.comparisons) {
    answer.add(point_by_point(base, comparison));
  }
  answer.add(pictures);
  return answer;
}

}  // namespace funnel::reporting

namespace funnel {

std::string caveats_text(const Outcome& outcome, const Style& style) {
  return text_of(reporting::caveat_notices(outcome), style);
}

std::string outcome_text(const Outcome& outcome, const Style& style) {
  return text_of(reporting::group(
                     {reporting::cautions_section(outcome), reporting::comparison_answer(outcome)}),
                 style);
}

std::string gate_text(const Gate& gate, const Style& style) {
  return text_of(reporting::gate_section(gate), style);
}

}  // namespace funnel
