#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/compare/differences.hpp"
#include "experiment/compare/standings.hpp"
#include "views/report/phrases.hpp"
#include "views/report/sections.hpp"
#include "views/terminal/setup_view.hpp"

namespace funnel::reporting {

namespace {

void add_failures(const Subject& subject, const std::string& whose, Section& section) {
  std::map<std::string, std::vector<const PointResult*>> by_message;
  for (const PointResult& point : subject.result.points) {
    if (point.failure) {
      by_message[point.failure->message].push_back(&point);
    }
  }
  for (const auto& [message, points] : by_message) {
    const auto others = static_cast<double>(points.size() - 1);
    section.blocks.emplace_back(
        Notice{fmt::format("Failed{}{}{}", whose, at_text(points.front()->params),
                           others == 0 ? "" : " and " + counted(others, "other point")),
               message.empty() ? "The file gives no cause." : message});
  }
  for (const std::string& advice : memory_texts(subject.result)) {
    section.blocks.emplace_back(Paragraph{advice});
  }
}

std::vector<Trait> traits_and_origin(const Subject& subject) {
  const Result& result = subject.result;
  std::vector<Trait> traits = traits_of(result);
  std::vector<std::string> command;
  std::ranges::transform(result.command, std::back_inserter(command), shell_word);
  std::vector<std::string> files;
  std::ranges::transform(subject.side->files, std::back_inserter(files), &StoredResult::file);
  traits.insert(
      traits.end(),
      {{"price", subject.side->price ? dollars_text(*subject.side->price) + " an hour" : ""},
       {"dataset",
        result.dataset.synthetic ? dataset_item(result) + "s" : result.dataset.path.value_or("")},
       {"command", join(command, " ")},
       {"file", join(files, ", ")}});
  std::erase_if(traits, [](const Trait& trait) { return trait.value.empty(); });
  return traits;
}

}  // namespace

std::string ratio_cell(const Match& match) {
  const auto text = [](double ratio) {
    return ratio >= 0.1 && ratio < 10 ? fmt::format("{:.2f}", ratio) : rate_text(ratio);
  };
  return fmt::format("{}× ({} to {}){}", text(match.ratio.value), text(match.interval.low),
                     text(match.interval.high), match.emulation_mark());
}

std::string verdict_cell(const Match& match) {
  const bool corrected = std::abs((match.ratio.as_measured / match.ratio.value) - 1) > 0.005;
  return to_text(match.verdict) + because_text(match) +
         (corrected ? fmt::format("; {:.2f}× before the machine's drift was taken out",
                                  match.ratio.as_measured)
                    : "");
}

Section matches_section(const Side& base, const Comparison& comparison) {
  const Side& other = *comparison.other;
  Table table{{"point", "speed (95% interval)", "verdict"}, "lrl"};
  for (const Match& match : comparison.points) {
    table.rows.push_back({params_text(telling_params(match.base->params, base.first())),
                          ratio_cell(match), verdict_cell(match)});
  }
  for (const auto& [points, why] : {std::pair(&comparison.failed, "failed in "),
                                    std::pair(&comparison.unmatched, "measured only in "),
                                    std::pair(&comparison.not_run, "not run in ")}) {
    for (const LeftOut& left_out : *points) {
      table.rows.push_back(
          {params_text(telling_params(left_out.point->params, left_out.side->first())), "",
           why + left_out.side->label});
    }
  }
  return {.heading = fmt::format("{} against {}, point by point", other.label, base.label),
          .folded = !base.first().plain_benchmarks,
          .blocks = {table}};
}

Section problems_section(std::span<const Subject> subjects) {
  Section section{.heading = "Failures and warnings"};
  const auto whose = [&subjects](const Subject& subject) {
    return subjects.size() > 1 ? " in " + subject.side->label : "";
  };
  for (const Subject& subject : subjects) {
    add_failures(subject, whose(subject), section);
  }
  for (const Subject& subject : subjects) {
    for (const Warning& warning : subject.warnings) {
      if (!is_substitution(warning)) {
        section.blocks.emplace_back(
            Notice{fmt::format("Warning{} ({})", whose(subject), warning.id), warning.message});
      }
    }
  }
  return section;
}

Section machines_section(std::span<const Subject> subjects) {
  const bool several = subjects.size() > 1;
  Table table{{""}, std::string(subjects.size() + 1, 'l')};
  for (const Subject& subject : subjects) {
    table.head.push_back(subject.side->label);
    for (const Trait& trait : traits_and_origin(subject)) {
      auto row =
          std::ranges::find(table.rows, trait.name, [](const Cells& cells) { return cells[0]; });
      if (row == table.rows.end()) {
        row = table.rows.emplace(row, subjects.size() + 1, trait.if_absent());
        row->front() = trait.name;
      }
      (*row)[table.head.size() - 1] = trait.value;
    }
  }
  for (Cells& row : table.rows) {
    if (std::adjacent_find(row.begin() + 1, row.end(), std::not_equal_to{}) != row.end()) {
      row.front() += "\u00a0≠";
    }
  }
  return {.heading = several ? "The machines" : "The machine",
          .blocks = {table, Paragraph{several ? "≠ marks what differs." : ""}}};
}

Section points_section(const Subject& subject) {
  const Result& result = subject.result;
  const bool plain = result.plain_benchmarks;
  Table table{{plain ? "benchmark" : "point", "time", subject.unit(), "95% interval", "predicted",
               "slowest", "warnings"},
              "lrrrrll"};
  for (const PointResult& point : result.points) {
    if (!point.analysis) {
      table.rows.push_back({params_text(telling_params(point.params, subject.result)), "",
                            absence_text(point), "", "", "", ""});
      continue;
    }
    const Analysis& analysis = *point.analysis;
    std::vector<std::string> warnings;
    std::ranges::transform(analysis.warnings, std::back_inserter(warnings), &Warning::id);
    table.rows.push_back({params_text(telling_params(point.params, subject.result)),
                          plain ? span_text(1 / analysis.measured.items_per_second) : "",
                          measured_text(analysis), interval_text(analysis.measured),
                          predicted_text(analysis), slowest_if_known(analysis),
                          join(warnings, ", ")});
  }
  table.drop_empty_columns();
  return {.heading = fmt::format("Every {} ({})", plain ? "benchmark" : "point",
                                 with_commas(static_cast<double>(result.points.size()))),
          .folded = !plain && !subject.best.empty(),
          .blocks = {table}};
}

}  // namespace funnel::reporting
