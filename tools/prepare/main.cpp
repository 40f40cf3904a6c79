// `funnel prepare` checks the command line, and then becomes this program.
#include <cmath>
#include <csignal>
#include <map>

#include "base/console.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "prepare/job.hpp"

namespace funnel::prepare {

namespace {

// From the values of --set, which are spelt as for funnel run.
disk::DatasetOptions dataset_options(std::span<const std::string> assignments) {
  std::map<std::string, std::string> values;
  for (const char* key : disk::DatasetOptions::kKeys) {
    values[std::string("disk_read.") + key] = "";
  }
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const auto value = values.find(assignment.substr(0, equals));
    if (equals == std::string::npos || value == values.end()) {
      reject(
          "--set " + assignment + ": expected disk_read.KEY=VALUE, where KEY is " +
          listed({disk::DatasetOptions::kKeys.begin(), disk::DatasetOptions::kKeys.end()}, "or") +
          ".");
    }
    value->second = assignment.substr(equals + 1);
  }
  auto options = disk::DatasetOptions::from(
      [&](const std::string& key) { return values["disk_read." + key]; });
  if (!options.root.empty()) {
    options.root = (absolute_from(fs::current_path(), options.root) / "").parent_path();
  }
  return options;
}

// In the order of commands/prepare/command.cpp.
Request request_from(const std::vector<std::string>& arguments) {
  if (arguments.size() < 14) {
    reject("this program is a part of `funnel prepare`; run that");
  }
  Request request{.source = arguments[0],
                  .destination = resolved_destination(arguments[1]),
                  .format = arguments[2],
                  .size = std::stoi(arguments[3]),
                  .quality = std::stoi(arguments[4]),
                  .limit = std::stoul(arguments[5]),
                  .shard_size = std::stoul(arguments[6]),
                  .workers = std::stoul(arguments[7]),
                  .json = arguments[8] == "json",
                  .baseline = arguments[9] == "baseline",
                  .default_masks = arguments[10] == "default-masks",
                  .masks = disk::Glob(arguments[11]),
                  .unscaled = disk::Glob(arguments[12]),
                  .dataset = dataset_options(std::span(arguments).subspan(14)),
                  .usable_cores = std::stod(arguments[13])};
  if (request.workers == 0) {
    request.workers = static_cast<std::size_t>(std::ceil(request.usable_cores));
  }
  return request;
}

void prepare_and_report(const Request& request) {
  const Report report = run_job(request);
  print(request.json ? report_json(report, request) : report_text(report, request));
  if (!report.complete) {
    throw Error(ErrorKind::interrupted, "interrupted. The same command continues.");
  }
  if (report.written + report.changed_copies == 0) {
    reject("every image was skipped");
  }
}

}  // namespace

}  // namespace funnel::prepare

int main(int argc, char** argv) {
  // These then come as failed writes. Workers must be waited for, whatever the parent had set.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  funnel::catch_interrupts();
  try {
    funnel::prepare::prepare_and_report(funnel::prepare::request_from({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    return funnel::report_error(error);
  }
}
