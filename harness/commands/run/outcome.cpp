#include "commands/run/outcome.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/hidden.hpp"
#include "base/text.hpp"
#include "planning/config/flag_values.hpp"
#include "results/file/result_json.hpp"
#include "system/machine/machine.hpp"
#include "views/terminal/summary.hpp"

namespace funnel {

Result new_result(const RunOptions& options) {
  std::ranges::for_each(options.command, refuse_hidden);
  Result result{.version = FUNNEL_VERSION,
                .compiler = FUNNEL_COMPILER,
                .method = options.script.empty() ? kMethod : kScriptMethod,
                .command = options.command,
                .context = current_context(),
                .machine = read_machine()};
  const Machine& machine = result.machine;
  result.label = options.label.value_or(machine.instance_type.empty() ? machine.hostname
                                                                      : machine.instance_type);
  if (options.price) {
    result.price_per_hour = parsed_price(*options.price, "--price");
  }
  result.repeat = options.repeat ? parsed_count(*options.repeat, "--repeat", 1000) : 1;
  return result;
}

void print_result(const Result& result, ResultView view, const RunOptions& options,
                  const Style& style) {
  print(options.json ? result_json(result) : view(result, style));
  if (const std::string text =
          problems(result, Style::for_descriptor(STDERR_FILENO), !options.json);
      !text.empty()) {
    write_all(STDERR_FILENO, '\n' + text);
  }
}

void say_saved(const std::filesystem::path& path, const RunOptions& options, bool can_resume) {
  write_all(options.json ? STDERR_FILENO : STDOUT_FILENO,
            printable(fmt::format(
                "\nSaved {}\n{}", path.string(),
                can_resume ? "To continue, add: -o " + shell_word(path) + " --resume\n" : "")));
}

int exit_status_for(const Result& result) {
  const auto has_failed = [](const PointResult& point) { return point.failure.has_value(); };
  return std::ranges::any_of(result.points, has_failed) ? 1 : 0;
}

}  // namespace funnel
