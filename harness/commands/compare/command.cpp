#include "commands/compare/command.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "experiment/compare/prices.hpp"
#include "planning/config/flag_values.hpp"
#include "views/compare/comparison_view.hpp"

namespace funnel {

int compare_command(const CompareOptions& options) {
  std::optional<double> percent;
  if (const std::optional<std::string>& typed = options.fail_if_slower) {
    percent = parsed_number(typed->substr(0, typed->size() - (typed->ends_with('%') ? 1 : 0)),
                            "--fail-if-slower", 0, 99);
  }
  if (options.files.size() < 2) {
    reject("compare needs two results or more: the base, then the others.");
  }
  std::vector<Side> sides = sides_of(load_results(options.files));
  if (sides.size() < 2) {
    reject("every file has the label " + sides.front().label +
           ", which pools them and leaves nothing to compare. Give the base another label.");
  }
  apply_prices(sides, options.prices);
  const Outcome outcome = outcome_of(sides, percent);

  const Style error_style = Style::for_descriptor(STDERR_FILENO);
  if (options.json) {
    write_all(STDERR_FILENO, caveats_text(outcome, error_style));
  }
  print(options.json ? outcome_json(outcome)
                     : outcome_text(outcome, Style::for_descriptor(STDOUT_FILENO)));
  if (outcome.gate) {
    write_all(STDERR_FILENO, '\n' + gate_text(*outcome.gate, error_style));
  }
  return !outcome.gate || outcome.gate->passed() ? 0 : 1;
}

}  // namespace funnel
