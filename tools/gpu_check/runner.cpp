#include "gpu_check/runner.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace funnel::gpu_check {

namespace {

namespace fs = std::filesystem;

Json object_or_null(const std::string& text) {
  Json parsed = Json::parse(text, nullptr, false);
  return parsed.is_object() ? parsed : Json();
}

Run run_with(const Finished& finished, const Json& result) {
  Run run{finished.status, finished.complaint()};
  if (!result.is_null()) {
    run.results.push_back(result);
  }
  return run;
}

}  // namespace

Runner::Runner(Programs programs, double budget_seconds)
    : programs_(std::move(programs)), deadline_(wall_seconds() + budget_seconds) {}

std::vector<std::string> Runner::command_for(const Case& one) {
  // Half the default, so that one hang leaves time for other cases.
  Json config{{"measure", {{"timeout_seconds", 60}}}};
  config.merge_patch(one.config);
  const fs::path file = scratch_.path() / "case.json";
  replace_file(file, dump(config, 1));
  return {programs_.funnel, "run", file, "--json", "-o", result_file()};
}

Run Runner::run_funnel(const Case& one) {
  const double started = wall_seconds();
  const Finished finished = run_until(deadline_, command_for(one));
  const Json result = object_or_null(finished.output);
  record(one.name, started, finished, result);
  Run run{finished.status, finished.complaint()};
  if (!result.is_null()) {
    result.at("funnel").at("points").get_to(run.results);
    for (const Json& warning : result.at("funnel").at("warnings")) {
      const std::string id = warning.at("id");
      // A later run would take the one before it for another job.
      if (id == "gpu_throttled" || id == "pcie_narrow" ||
          (id == "gpu_shared" && log_.size() == 1)) {
        warnings_by_id_.try_emplace(id, warning.at("message"));
      }
    }
  }
  for (const Json& point : run.results) {
    for (const Json& stage : gpu_stages(point)) {
      note_library(stage.at("facts"));
    }
  }
  return run;
}

Run Runner::run_for_json(const std::string& name, const std::vector<std::string>& command) {
  const double started = wall_seconds();
  const Finished finished = run_until(deadline_, command);
  const Json result = object_or_null(finished.output);
  record(name, started, finished, result);
  return run_with(finished, result);
}

Run Runner::run_watched(const std::string& name, const std::vector<std::string>& command) {
  const fs::path file = scratch_.path() / "watch.json";
  fs::remove(file);
  std::vector<std::string> watching{programs_.funnel, "watch", "-o", file, "--"};
  watching.insert(watching.end(), command.begin(), command.end());
  const double started = wall_seconds();
  const Finished finished = run_until(deadline_, watching);
  const Json result = object_or_null(read_file(file).value_or(""));
  record(name, started, finished, result);
  return run_with(finished, result);
}

Run Runner::run_script(const std::string& name, const std::vector<std::string>& command) {
  std::vector<std::string> running{programs_.funnel, "run", "--json", "--max-seconds=3", "-o",
                                   result_file(),    "--"};
  running.insert(running.end(), command.begin(), command.end());
  const double started = wall_seconds();
  const Finished finished = run_until(deadline_, running);
  const Json result = object_or_null(finished.output);
  const Json point = result.is_null() ? result : result.at("funnel").at("points").at(0);
  record(name, started, finished, point);
  return run_with(finished, point);
}

Run Runner::run_plainly(const std::vector<std::string>& command) const {
  return run_with(run_until(deadline_, command), {});
}

Run Runner::run_pytorch(const std::vector<Json>& requests) {
  std::string input;
  for (const Json& request : requests) {
    input += dump(request) + '\n';
  }
  const double started = wall_seconds();
  const Finished finished = run_until(
      deadline_, {programs_.python, "-B", programs_.pytorch_script, "--device", "cuda"}, input);
  Run run{finished.status, finished.complaint()};
  for (const std::string& line : split(finished.output, '\n')) {
    if (const Json answer = object_or_null(line); !answer.is_null()) {
      note_library(answer);
      run.results.push_back(answer);
    }
  }
  record("PyTorch", started, finished, {{"requests", requests}, {"answers", run.results}});
  return run;
}

std::vector<std::string> Runner::warnings() const {
  std::vector<std::string> messages;
  messages.reserve(warnings_by_id_.size());
  for (const auto& [id, message] : warnings_by_id_) {
    messages.push_back(message);
  }
  return messages;
}

void Runner::record(const std::string& name, double started, const Finished& finished,
                    const Json& result) {
  const double seconds = wall_seconds() - started;
  log_.push_back({{"name", name},
                  {"seconds", seconds},
                  {"status", finished.status},
                  {"errors", finished.errors},
                  {"result", result}});
  if (started < deadline_) {
    write_all(STDERR_FILENO, printable(fmt::format("{:5.1f} s  {}\n", seconds, name)));
  }
}

void Runner::note_library(const Json& holder) {
  const std::string library = holder.value("library", "");
  if (!library.empty() && std::ranges::count(libraries_, library) == 0) {
    libraries_.push_back(library);
  }
}

}  // namespace funnel::gpu_check
