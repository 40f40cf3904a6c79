#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/compare/differences.hpp"
#include "experiment/compare/standings.hpp"
#include "views/report/sections.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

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
      table.rows.push_back(
          {point_text(point.params, result), "", absence_text(point), "", "", "", ""});
      continue;
    }
    const Analysis& analysis = *point.analysis;
    std::vector<std::string> warnings;
    std::ranges::transform(analysis.warnings, std::back_inserter(warnings), first_sentence,
                           &Warning::message);
    table.rows.push_back({point_text(point.params, result),
                          plain ? span_text(1 / analysis.measured.items_per_second) : "",
                          measured_text(analysis), interval_text(analysis.measured),
                          predicted_text(analysis), slowest_if_known(analysis),
                          join(warnings, " ")});
  }
  table.drop_empty_columns();
  return {.heading = fmt::format("Every {} ({})", plain ? "benchmark" : "point",
                                 with_commas(static_cast<double>(result.points.size()))),
          .blocks = {table},
          .folded = !plain && !subject.best.empty()};
}

}  // namespace funnel::reporting
