#include "views/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "experiment/compare/differences.hpp"
#include "views/advice/advice_view.hpp"
#include "views/compare/comparison_view.hpp"
#include "views/report/sections.hpp"
#include "views/sweep/figures.hpp"
#include "views/sweep/phrases.hpp"
#include "views/sweep/ranks.hpp"
#include "views/sweep/setup.hpp"
#include "views/sweep/verdict.hpp"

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
    document.add(
        Notice{labels.size() == subjects.size() ? "Note" : "In " + listed(labels), message});
  }
}

// The problems stand after the answer, which must not be read without knowing of them.
void add_pointer_to_problems(std::span<const Subject> subjects, Section& document) {
  constexpr std::size_t kMostTold = 2;
  const bool several = subjects.size() > 1;
  double failed = 0;
  std::set<std::string> ids;
  std::vector<std::string> parts;
  for (const Subject& subject : subjects) {
    failed += static_cast<double>(subject.failed_points());
    for (const Warning& warning : subject.warnings) {
      // A comparison has begun with what disturbed its runs.
      const bool is_said = is_substitution(warning) || (several && is_disturbance(warning));
      if (!is_said && ids.insert(warning.id).second && ids.size() <= kMostTold) {
        parts.push_back((several ? "In " + subject.side->label + ": " : "") +
                        first_sentence(warning.message));
      }
    }
  }
  if (failed > 0) {
    parts.insert(parts.begin(), counted(failed, "point") + " failed.");
  }
  if (!parts.empty()) {
    const auto more = static_cast<double>(ids.size()) - kMostTold;
    document.add(
        Notice{"Read with care",
               fmt::format("{} Details{} are below.", join(parts, " "),
                           more > 0 ? ", and " + counted(more, "more warning") + "," : "")});
  }
}

Section problems_section(std::span<const Subject> subjects) {
  Section section{"Failures and warnings"};
  for (const Subject& subject : subjects) {
    std::vector<Warning> warnings = subject.warnings;
    std::erase_if(warnings, is_substitution);
    section.add(problem_notices(subject.result, warnings,
                                subjects.size() > 1 ? " in " + subject.side->label : ""));
  }
  return section;
}

Section setup_of(const Subject& subject) {
  return setup_section(subject.result, subject.best, subject.side->files.size());
}

Section answer_of(const Subject& subject) {
  const Costs costs = [&subject](std::size_t index) { return subject.costs(index); };
  if (subject.result.plain_benchmarks) {
    return {};
  }
  if (has_advice(subject.result)) {
    return advice_answer(subject.result, costs);
  }
  // The advice's point may have failed in another of the pooled files.
  const Result& first = subject.side->first();
  return group(
      {sweep_answer(subject.result, costs), has_advice(first) ? advice_answer(first) : Section{}});
}

}  // namespace

Section document_of(const Outcome& outcome) {
  const std::vector<Subject> subjects(outcome.sides.begin(), outcome.sides.end());
  const bool several = subjects.size() > 1;
  Section document{title_of(outcome.sides),
                   {several ? Section{} : setup_of(subjects.front()), cautions_section(outcome)}};
  add_substitutions(subjects, document);
  add_pointer_to_problems(subjects, document);
  document.add(several ? comparison_answer(outcome) : answer_of(subjects.front()));
  document.add(problems_section(subjects));
  for (const Subject& subject : subjects) {
    const Section listings = group({points_section(subject), dataset_section(subject)});
    document.add(several ? details(subject.side->label + " by itself",
                                   {setup_of(subject), answer_of(subject), listings})
                         : listings);
  }
  document.add(machines_section(subjects));
  return document;
}

Figure lone_funnel(const Side& side) {
  const Subject subject(side);
  const PointResult* point =
      subject.best.empty()
          ? nullptr
          : &subject.result.points[lowest_rate_among(subject.best, subject.result)];
  if (point == nullptr || !point->analysis->is_explained()) {
    reject(side.files.front().file +
           ": there is no funnel to draw without a measured point and its limits. An .html or .md "
           "report shows what the file has.");
  }
  Figure figure = funnel_figure(*point, subject.result);
  figure.title = verdict_text(*point->analysis);
  figure.key.insert(0, fmt::format("{}{}. ", side.label, at_text(point->params, subject.result)));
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
