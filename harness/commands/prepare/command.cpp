#include "commands/prepare/command.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "planning/config/flag_values.hpp"
#include "system/machine/machine.hpp"

namespace funnel {

namespace {

// In the order of tools/prepare/main.cpp. Zero stands for a number that was left out.
std::vector<std::string> prepare_arguments(const PrepareOptions& options) {
  const std::string format = options.format.value_or("files");
  if (format != "files" && format != "tar" && format != "lmdb") {
    reject("unknown --format " + in_quotes(format) + "." +
           suggest(format, {"files", "tar", "lmdb"}));
  }
  if (!options.size && !options.baseline && format == "files") {
    reject(
        "give the shorter side with --size N. Only --baseline, and --format tar and lmdb, can do "
        "without it.");
  }
  if (options.quality && !options.size) {
    reject("--quality needs --size: without it the images keep their pixels.");
  }
  if (options.shard_size && format != "tar") {
    reject("--shard-size is for --format tar.");
  }
  const auto count = [](const std::optional<std::string>& typed, const char* flag, int most,
                        int otherwise) {
    return std::to_string(typed ? parsed_count(*typed, flag, most) : otherwise);
  };
  constexpr int kMostImages = 2'000'000'000;
  std::vector<std::string> arguments{options.source,
                                     options.destination,
                                     format,
                                     count(options.size, "--size", 65'500, 0),
                                     count(options.quality, "--quality", 100, 90),
                                     count(options.limit, "--limit", kMostImages, 0),
                                     count(options.shard_size, "--shard-size", kMostImages, 2000),
                                     count(options.threads, "--threads", 1000, 0),
                                     options.json ? "json" : "text",
                                     options.baseline ? "baseline" : "",
                                     options.no_default_masks ? "" : "default-masks",
                                     options.masks.value_or(""),
                                     options.unscaled.value_or(""),
                                     fmt::format("{}", read_machine().usable_cores)};
  arguments.insert(arguments.end(), options.set.begin(), options.set.end());
  return arguments;
}

}  // namespace

int prepare_command(const PrepareOptions& options) {
  std::vector<std::string> arguments = prepare_arguments(options);
  const std::string program =
      this_program().parent_path().parent_path() / "lib/funnel/funnel-prepare";
  arguments.insert(arguments.begin(), program);
  replace_process(arguments);
  const std::string cause = errno_text();
  throw Error(ErrorKind::unavailable,
              fmt::format("cannot start {}: {}. It is built only with libjpeg-dev, "
                          "libpng-dev, libwebp-dev and libtiff-dev.",
                          program, cause));
}

}  // namespace funnel
