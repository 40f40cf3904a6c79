#include <fmt/core.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "commands/plugin/command.hpp"
#include "commands/plugin/new_project.hpp"
#include "planning/plan/catalog.hpp"
#include "targets/pipeline/process/supervisor.hpp"

namespace funnel {

namespace {

namespace fs = std::filesystem;

void require_free_name(const std::string& name) {
  constexpr std::size_t kLongestName = 64;
  if (!is_identifier(name) || name.size() > kLongestName) {
    reject(in_quotes(name) +
           " cannot name a stage: use a lower-case letter, then up to 63 of a-z, 0-9 and _.");
  }
  Supervisor supervisor;
  const Catalog built_in({this_program().parent_path().parent_path() / "lib/funnel"}, supervisor);
  if (name == kCollate || std::ranges::count(built_in.stages(), name) > 0) {
    reject(fmt::format("Funnel has a stage named {0}. Choose another name, such as my_{0}.", name));
  }
}

// As short as cd takes it.
std::string path_to(const fs::path& folder) {
  const std::string relative = folder.lexically_relative(fs::current_path()).string();
  return relative.starts_with("..") || relative.starts_with('-') ? folder.string() : relative;
}

}  // namespace

int plugin_new_command(const PluginNewOptions& options) {
  require_free_name(options.name);
  if (options.dir == "") {
    reject("--dir must be a path, not empty.");
  }
  const std::string backend = options.cuda ? "cuda" : "cpu";
  const fs::path folder = absolute_from(fs::current_path(), options.dir.value_or(options.name));
  const Project project = make_project(options.name, backend, this_program());
  write_project(project, folder);

  std::vector<std::string> names;
  std::ranges::transform(project.files, std::back_inserter(names),
                         [](const auto& file) { return file.first; });
  std::vector<std::string> commands = project.commands;
  commands.insert(commands.begin(), "cd " + shell_word(path_to(folder)));
  if (options.json) {
    print(dump({{"stage", options.name},
                {"backend", backend},
                {"dir", folder.string()},
                {"files", names},
                {"library", (folder / project.library).string()},
                {"commands", commands}},
               1) +
          '\n');
  } else {
    print(printable(
        fmt::format("Wrote {}.\nTo build, check and measure the stage:\n\n  {}\n{}", listed(names),
                    join(commands, "\n  "),
                    options.cuda ? "\nBuilding needs nvcc. The last two need a GPU.\n" : "")));
  }
  return 0;
}

}  // namespace funnel
