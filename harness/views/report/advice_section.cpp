#include "base/text.hpp"
#include "views/report/sections.hpp"
#include "views/terminal/advice_view.hpp"

namespace funnel::reporting {

namespace {

std::string outcome_cell(const Fix& fix) {
  return fix.gain ? replaced(fix.gain->verdict, "_", " ") : "failed";
}

void add_fixes(const Advice& advice, Section& section) {
  Table table{{"fix", "gain (95% interval)", "outcome", "changes"}, "lrll"};
  for (const Fix& fix : advice.fixes) {
    table.rows.push_back(
        {fix.action,
         fix.gain ? gain_text(*fix.gain) + (fix.gain->emulated ? ", emulated" : "") : "",
         outcome_cell(fix), fix.changes});
    Section how{.heading = fix.id, .folded = !fix.gain || fix.gain->verdict != "helps"};
    how.blocks = {Paragraph{message_of(fix)}, Code{"In your code or shell", fix.code},
                  Code{"In Funnel", fix.config}};
    section.sections.push_back(std::move(how));
  }
  table.drop_empty_columns();
  section.blocks.emplace_back(std::move(table));
  Table untried{{"fix", "why there was nothing to try"}, "ll"};
  for (const Warning& reason : advice.not_tried) {
    untried.rows.push_back({reason.id, reason.message});
  }
  section.sections.push_back({.heading = "Not tried", .folded = true, .blocks = {untried}});
}

}  // namespace

void add_advice(const Result& result, Section& section) {
  if (!result.advice || !result.points[result.advice->point].analysis) {
    return;
  }
  const Advice& advice = *result.advice;
  const PointResult& point = result.points[advice.point];
  const std::string unit = point.analysis->unit();
  Section fixes{.heading = "What to change"};
  fixes.blocks = {Headline{combination_text(advice, unit)},
                  Paragraph{"At " + params_text(telling_params(point.params, result)) + "."},
                  Paragraph{proof_text(advice, unit)},
                  Paragraph{costly_items_text(advice)},
                  Paragraph{sustained_text(advice)},
                  Paragraph{estimate_text(advice)}};
  if (advice.combination && advice.combination->steps.size() > 1) {
    Table steps{{"the combination's steps", "in your code or shell", "in Funnel", "changes"},
                "llll"};
    for (const Fix& step : advice.combination->steps) {
      steps.rows.push_back({step.action, step.code, step.config, step.changes});
    }
    steps.drop_empty_columns();
    fixes.blocks.emplace_back(std::move(steps));
  }
  add_fixes(advice, fixes);
  section.sections.push_back(std::move(fixes));

  Section sizing{.heading = "The machine that it needs"};
  sizing.blocks.emplace_back(Headline{rent_text(advice.sizing, *point.analysis)});
  sizing.blocks.emplace_back(Paragraph{advice.sizing.caveat});
  if (const std::vector<Cells> rows = needs_rows(advice.sizing); !rows.empty()) {
    sizing.blocks.emplace_back(Table{rows.front(),
                                     std::string("lrr").substr(0, rows.front().size()),
                                     {rows.begin() + 1, rows.end()}});
  }
  sizing.blocks.emplace_back(Paragraph{cluster_text(advice.sizing)});
  sizing.blocks.emplace_back(Paragraph{epoch_text(advice.sizing)});
  sizing.blocks.emplace_back(Paragraph{threads_text(advice)});
  section.sections.push_back(std::move(sizing));
}

}  // namespace funnel::reporting
