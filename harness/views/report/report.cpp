#include "views/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "views/report/figures.hpp"
#include "views/report/phrases.hpp"
#include "views/report/sections.hpp"
#include "views/terminal/ranks_view.hpp"
#include "views/terminal/setup_view.hpp"
#include "views/terminal/verdict_view.hpp"

namespace funnel::reporting {

namespace {

std::string title_of(std::span<const Side> sides) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> labels;
  for (const Side& side : sides) {
    labels.push_back(clipped(side.label, 60));
  }
  return "Funnel report: " +
         (sides.size() > kMostNamed ? fmt::format("{} results", sides.size()) : listed(labels));
}

// Once, before any figure.
void add_emulation_notice(std::span<const Side> sides, std::span<const Subject> subjects,
                          Section& document) {
  std::vector<std::string> reasons;
  for (const Subject& subject : subjects) {
    for (const Warning& warning : subject.warnings) {
      const std::string reason = warning.message.substr(warning.message.find(':') + 1);
      if (warning.id == kModelEmulated && std::ranges::count(reasons, reason) == 0) {
        reasons.push_back(reason);
      }
    }
  }
  if (const std::string title = emulation_title(sides); !title.empty()) {
    document.blocks.emplace_back(
        Notice{title, std::string(trim(join(reasons, "") + " " + kEmulationText))});
  }
}

// What else ran in place of the expected, each thing once.
void add_substitutions(std::span<const Subject> subjects, Section& document) {
  std::vector<std::pair<std::string, std::vector<std::string>>> said;
  for (const Subject& subject : subjects) {
    for (const Warning& warning : subject.warnings) {
      if (!is_substitution(warning) || warning.id == kModelEmulated) {
        continue;
      }
      auto known = std::ranges::find(said, warning.message, [](auto& one) { return one.first; });
      known = known == said.end() ? said.insert(known, {warning.message, {}}) : known;
      known->second.push_back(subject.side->label);
    }
  }
  for (const auto& [message, labels] : said) {
    document.blocks.emplace_back(
        Notice{labels.size() == subjects.size() ? "Note" : "In " + listed(labels), message});
  }
}

// The problems stand after the answer, which must not be read without knowing of them.
void add_pointer_to_problems(std::span<const Subject> subjects, Section& document) {
  double failed = 0;
  std::vector<std::string> ids;
  for (const Subject& subject : subjects) {
    failed += static_cast<double>(subject.failed_points());
    for (const Warning& warning : subject.warnings) {
      if (!is_substitution(warning) && std::ranges::count(ids, warning.id) == 0) {
        ids.push_back(warning.id);
      }
    }
  }
  std::vector<std::string> parts;
  if (failed > 0) {
    parts.push_back(counted(failed, "point") + " failed.");
  }
  if (!ids.empty()) {
    parts.push_back(fmt::format("Warning{}: {}.", ids.size() > 1 ? "s" : "", join(ids, ", ")));
  }
  if (!parts.empty()) {
    document.blocks.emplace_back(
        Notice{"Read with care", join(parts, " ") + " Details are below."});
  }
}

Section own_section(const Subject& subject) {
  Section section{.heading = subject.side->label + " by itself", .folded = true};
  add_setup(subject, section);
  add_findings(subject, section);
  add_advice(subject.side->first(), section);
  section.sections.push_back(points_section(subject));
  section.sections.push_back(dataset_section(subject));
  return section;
}

}  // namespace

Section document_of(const Outcome& outcome) {
  const std::span<const Side> sides = outcome.sides;
  const std::vector<Subject> subjects(sides.begin(), sides.end());
  const bool several = sides.size() > 1;
  Section document{.heading = title_of(sides)};
  for (const Warning& caveat : outcome.caveats) {
    document.blocks.emplace_back(Notice{"Caution", caveat.message});
  }
  if (!several) {
    add_setup(subjects.front(), document);
  }
  add_emulation_notice(sides, subjects, document);
  add_substitutions(subjects, document);
  add_pointer_to_problems(subjects, document);
  if (several) {
    add_standings(outcome.standings, subjects, document);
  } else {
    add_findings(subjects.front(), document);
    add_advice(sides.front().first(), document);
  }

  std::vector<Section>& sections = document.sections;
  sections.push_back(problems_section(subjects));
  for (const Comparison& comparison : outcome.comparisons) {
    if (!comparison.changes.empty()) {
      document.blocks.emplace_back(
          Notice{"Changed in " + comparison.other->label, join(comparison.changes, " ")});
    }
    sections.push_back(matches_section(sides.front(), comparison));
  }
  for (const Subject& subject : subjects) {
    sections.push_back(several ? own_section(subject) : points_section(subject));
  }
  if (!several) {
    sections.push_back(dataset_section(subjects.front()));
  }
  sections.push_back(machines_section(subjects));
  return document;
}

Figure lone_funnel(const Side& side) {
  const Subject subject(side);
  const PointResult* point = subject.leading();
  if (point == nullptr || !point->analysis->is_explained()) {
    reject(side.files.front().file +
           ": there is no funnel to draw without a measured point and its limits. An .html or .md "
           "report shows what the file has.");
  }
  Figure figure = funnel_figure(*point);
  figure.title = fmt::format("Slowest stage: {}. {}", slowest_text(*point->analysis),
                             gpu_wait_text(*point->analysis));
  figure.key.insert(
      0, fmt::format("{}{}. ", side.label, at_text(telling_params(point->params, subject.result))));
  // The picture travels without the page, which says all this.
  const Analysis& analysis = *point->analysis;
  figure.caption += analysis.emulated() ? " The GPU is emulated." : "";
  for (const std::string& sentence :
       {launch_text(subject.result), pace_text(analysis, subject.result),
        explained_rank_text(analysis, subject.result)}) {
    figure.caption += sentence.empty() ? "" : " " + sentence;
  }
  for (const auto* warnings : {&side.notes, &subject.run_warnings, &analysis.warnings}) {
    for (const Warning& warning : *warnings) {
      // The caption has said so already.
      figure.caption += warning.id == kModelEmulated ? "" : " Warning: " + warning.message;
    }
  }
  return figure;
}

}  // namespace funnel::reporting
