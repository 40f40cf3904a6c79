#include "commands/compare/command.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "experiment/compare/prices.hpp"
#include "planning/config/flag_values.hpp"
#include "views/compare/comparison_view.hpp"
#include "views/trace/traces_view.hpp"

namespace funnel {

namespace {

int status_by(const std::optional<Gate>& gate) {
  if (gate) {
    tell('\n' + gate_text(*gate, Style::for_descriptor(STDERR_FILENO)));
  }
  return !gate || gate->passed() ? 0 : 1;
}

int compare_trace_files(const CompareOptions& options, const std::optional<double>& percent) {
  const std::vector<ExplainedTrace> traces = explain_traces(options.files);
  const TraceComparison comparison = compare_traces(traces, percent);
  print(options.json ? dump(reporting::traces_json(traces, &comparison), 2) + '\n'
                     : text_of(reporting::trace_comparison_document(traces, comparison),
                               Style::for_descriptor(STDOUT_FILENO)));
  return status_by(comparison.gate);
}

}  // namespace

int compare_command(const CompareOptions& options) {
  std::optional<double> percent;
  if (const std::optional<std::string>& typed = options.fail_if_slower) {
    percent = parsed_number(typed->substr(0, typed->size() - (typed->ends_with('%') ? 1 : 0)),
                            "--fail-if-slower", 0, 99);
  }
  if (options.files.size() < 2) {
    reject("compare needs two results or more: the base, then the others.");
  }
  if (are_traces(options.files, options.prices)) {
    return compare_trace_files(options, percent);
  }
  std::vector<Side> sides = sides_of(load_results(options.files));
  if (sides.size() < 2) {
    reject("every file has the label " + sides.front().label +
           ", which pools them and leaves nothing to compare. Give the base another label.");
  }
  apply_prices(sides, options.prices);
  const Outcome outcome = outcome_of(sides, percent);

  if (options.json) {
    tell(caveats_text(outcome, Style::for_descriptor(STDERR_FILENO)));
  }
  print(options.json ? outcome_json(outcome)
                     : outcome_text(outcome, Style::for_descriptor(STDOUT_FILENO)));
  return status_by(outcome.gate);
}

}  // namespace funnel
