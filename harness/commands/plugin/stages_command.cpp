#include <unistd.h>

#include "base/console.hpp"
#include "base/subprocess.hpp"
#include "commands/plugin/command.hpp"
#include "planning/plan/catalog.hpp"
#include "targets/pipeline/process/supervisor.hpp"
#include "views/plugin/stages_view.hpp"

namespace funnel {

int stages_command(const StagesOptions& options) {
  Config config;
  apply_overrides({.plugin_path = options.plugin_path}, config);
  Supervisor supervisor;
  Catalog catalog(plugin_folders(config.plugin_path, config.dir, this_program()), supervisor);
  std::vector<StageListing> stages;
  for (const std::string& name : options.name ? std::vector{*options.name} : catalog.stages()) {
    stages.push_back({name, catalog.backends(name)});
  }
  const Style style = Style::for_descriptor(STDOUT_FILENO);
  if (options.json) {
    print(stages_json(stages));
  } else {
    print(options.name ? stage_help(stages.front(), style) : stage_list(stages, style));
  }
  return 0;
}

}  // namespace funnel
