#include "gpu_check/planted.hpp"

#include <fmt/core.h>

namespace funnel::gpu_check {

namespace {

// Of a step: how far two runs of the same loop may be apart.
constexpr double kPlantedNoise = 0.03;

std::string planted_name(const std::string& fault) { return "explain a step: " + fault; }

// The row for a run that gave no such key. None if it did.
std::optional<Row> lacking(const std::string& fault, const Run& run, const char* key) {
  if (!run.status) {
    return Row{planted_name(fault), Outcome::not_run, kOutOfTime};
  }
  if (run.status != 0 || run.results.empty() || run.results.front().value(key, Json()).is_null()) {
    return Row{planted_name(fault), Outcome::failed,
               fmt::format("There is no {}. {}", key, run.complaint)};
  }
  return std::nullopt;
}

}  // namespace

Row judge_planted(const std::string& fault, const Run& explained, const Run& timed,
                  const Run& fixed) {
  for (const std::optional<Row>& row :
       {lacking(fault, explained, "gpu_time"), lacking(fault, timed, "step_seconds"),
        lacking(fault, fixed, "step_seconds")}) {
    if (row) {
      return *row;
    }
  }
  const Json& point = explained.results.front();
  const Json& causes = point.at("gpu_time").at("causes");
  const Json& own = timed.results.front();
  if (causes.empty() || causes[0].at("kind") != fault || causes[0].at("line") != own.at("line")) {
    return {planted_name(fault), Outcome::failed,
            fmt::format("The first cause should be at line {}. It is {}", dump(own.at("line")),
                        causes.empty() ? "missing." : dump(causes[0]))};
  }
  // As shares of a step that are saved.
  const double bound = 1 - (causes[0].at("least_step_seconds").get<double>() /
                            point.at("step_time").at("seconds").get<double>());
  const double real = 1 - (fixed.results.front().at("step_seconds").get<double>() /
                           own.at("step_seconds").get<double>());
  const bool holds = real <= bound + kPlantedNoise && real >= bound / 2;
  return {planted_name(fault), holds ? Outcome::passed : Outcome::failed,
          holds ? "" : "The fix should save between half of the bound and all of it.",
          fmt::format("saved {:.0f}%, of at most {:.0f}%", 100 * real, 100 * bound)};
}

Row judge_healthy(const Run& explained) {
  if (const std::optional<Row> row = lacking("healthy", explained, "gpu_time")) {
    return *row;
  }
  const double compute = explained.results.front().at("gpu_time").at("shares").at("compute");
  const bool holds = compute >= 0.95;
  return {planted_name("healthy"), holds ? Outcome::passed : Outcome::failed,
          holds ? "" : "Nothing in this loop leaves the GPU idle.",
          fmt::format("{:.0f}% compute", 100 * compute)};
}

std::vector<Row> check_planted(Runner& runner) {
  const Programs& programs = runner.programs();
  const std::string script = programs.pytorch_script.parent_path() / "planted_jobs.py";
  const auto explained = [&](const std::string& fault) {
    return runner.run_script(planted_name(fault), {programs.python, "-B", script, fault});
  };
  const auto timed = [&](const std::string& fault, const std::string& mode) {
    return runner.run_for_json(fault + ", " + mode, {programs.python, "-B", script, fault, mode});
  };
  std::vector<Row> rows;
  for (const std::string fault : {"sync", "launches"}) {
    rows.push_back(
        judge_planted(fault, explained(fault), timed(fault, "timed"), timed(fault, "fixed")));
  }
  rows.push_back(judge_healthy(explained("healthy")));
  return rows;
}

}  // namespace funnel::gpu_check
