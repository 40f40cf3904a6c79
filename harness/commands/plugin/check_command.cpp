#include <unistd.h>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "commands/plugin/command.hpp"
#include "experiment/plugin_check/checker.hpp"
#include "planning/config/flag_values.hpp"
#include "views/plugin/report_view.hpp"

namespace funnel {

int plugin_check_command(const PluginCheckOptions& options) {
  catch_interrupts();
  const std::filesystem::path library = existing_path({options.file, true, "plugin check"}, {});
  if (!std::filesystem::is_regular_file(library)) {
    reject(library.string() + " is not a file. Give the built plugin, <stage>.<backend>.so.");
  }
  if (access(library.c_str(), R_OK) != 0) {
    reject("cannot read " + library.string() + ": " + errno_text());
  }

  const CheckReport report =
      check_plugin(library.string(), options.overrides,
                   parsed_number(options.timeout.value_or("30"), "--timeout", 0.1, 86'400));

  print(options.json ? check_json(report)
                     : check_text(report, Style::for_descriptor(STDOUT_FILENO)));
  if (report.obstacle && report.faults.empty()) {
    throw Error(*report.obstacle);
  }
  return report.faults.empty() ? 0 : 1;
}

}  // namespace funnel
