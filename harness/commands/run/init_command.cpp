#include <fmt/core.h>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/json_document.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "commands/run/command.hpp"
#include "experiment/sweep/default_model.hpp"
#include "experiment/sweep/default_source.hpp"
#include "planning/config/dataset_path.hpp"
#include "system/machine/machine.hpp"
#include "targets/pipeline/process/supervisor.hpp"

namespace funnel {

namespace {

namespace fs = std::filesystem;

// Relative if the dataset lies beside or below the config, so that the two can move together.
std::string dataset_for(const InitOptions& options) {
  const fs::path dataset = dataset_location({*options.dataset, true, "dataset"}, {});
  if (!options.output || is_url(*options.dataset)) {
    return dataset.string();
  }
  const fs::path relative =
      dataset.lexically_relative(absolute_from(fs::current_path(), *options.output).parent_path());
  return relative.string().starts_with("..") || relative.string().starts_with('~') ? dataset
                                                                                   : relative;
}

}  // namespace

int init_command(const InitOptions& options) {
  std::optional<OutputFile> output;
  if (options.output) {
    // A config is there to be edited, so even one that init wrote is the user's.
    output.emplace(*options.output,
                   FileKind{"empty", [&options](const fs::path&) { return options.force; },
                            "Choose another name, or replace it with --force."});
  }
  Supervisor supervisor;
  const std::string text =
      default_config_text(options.dataset ? std::optional(dataset_for(options)) : std::nullopt,
                          read_machine().usable_cores, choose_default_model({}, supervisor).model,
                          std::nullopt, default_source(options.dataset));
  if (output) {
    output->save(text);
  }
  if (options.json) {
    print(dump(Document(text, "the default config").root(), 2) + '\n');
  } else if (output) {
    print(printable(
        fmt::format("Wrote {0}. Edit it, then: funnel run {0}\n", output->path().string())));
  } else {
    print(text);
  }
  return 0;
}

}  // namespace funnel
