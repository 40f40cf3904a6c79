#include "gpu_check/checks.hpp"

#include "base/error.hpp"
#include "gpu_check/diagnostics.hpp"
#include "gpu_check/whole_jobs.hpp"

namespace funnel::gpu_check {

namespace {

std::vector<Row> sweeps(const std::vector<Case>& cases, Runner& runner) {
  std::vector<Row> rows;
  rows.reserve(cases.size());
  for (const Case& one : cases) {
    rows.push_back(judge_sweep(one, runner.run_funnel(one)));
  }
  return rows;
}

// Cards and links differ a hundredfold, so a first run finds how much computing matches the copy.
Row overlap(const Case& one, Runner& runner) {
  Case trial = one;
  trial.name += ", sizing";
  trial.config["measure"]["max_seconds"] = one.config["measure"]["max_seconds"].get<double>() / 4;
  const Run sizing = runner.run_funnel(trial);
  if (const std::optional<Row> trouble = trouble_with(one, sizing)) {
    return *trouble;
  }
  Case balanced = one;
  Json& computation = balanced.config["pipeline"].back();
  computation["repeat"] = computation.value("repeat", std::int64_t{1}) *
                          repeats_to_match_the_copy(sizing.results.front());
  const Run run = runner.run_funnel(balanced);
  const std::optional<Row> trouble = trouble_with(one, run);
  return trouble ? *trouble : judge_overlap(one.name, run.results.front());
}

// PyTorch runs once, afterwards: it is slow to start, and must not hold the GPU while Funnel runs.
std::vector<Row> comparisons(const std::vector<Case>& cases, Runner& runner, bool needs_pytorch) {
  std::vector<Row> rows;
  std::vector<Json> requests;
  std::vector<std::pair<std::size_t, Json>> rows_and_points;
  for (const Case& one : cases) {
    const Run run = runner.run_funnel(one);
    if (const std::optional<Row> trouble = trouble_with(one, run)) {
      rows.push_back(*trouble);
      continue;
    }
    for (const Json& point : run.results) {
      rows_and_points.emplace_back(rows.size(), point);
      rows.push_back(funnel_row(one, point));
      requests.push_back(pytorch_request(one, point));
    }
  }
  if (requests.empty()) {
    return rows;
  }
  const Run pytorch = runner.run_pytorch(requests);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto& [row, point] = rows_and_points[index];
    rows[row] = index < pytorch.results.size()
                    ? judge_against_pytorch(rows[row], point, pytorch.results[index])
                    : judge_without_answer(rows[row], pytorch, needs_pytorch);
  }
  return rows;
}

}  // namespace

Gpu find_gpu(Runner& runner) {
  const Run run = runner.run_funnel({"looking for a GPU", Json::parse(R"({
      "pipeline": [{"stage": "h2d", "backend": "cuda"}],
      "sweep": {"batch_size": 1, "threads": 1, "image_size": 8},
      "measure": {"max_seconds": 0.01}})")});
  if (run.status == kUnavailable) {
    // What comes before this names a config that the user never saw.
    constexpr std::string_view kLeadIn = "cannot run here: ";
    const std::size_t at = run.complaint.find(kLeadIn);
    throw Error(ErrorKind::unavailable,
                "there is no GPU to check: " +
                    run.complaint.substr(at == std::string::npos ? 0 : at + kLeadIn.size()));
  }
  if (const std::optional<Row> trouble = trouble_with({}, run)) {
    throw Error(ErrorKind::failed, "the first copy to the GPU failed: " + trouble->note);
  }
  const Json facts = gpu_stages(run.results.front()).front().at("facts");
  return {facts.at("device"), std::stod(facts.at("compute_capability").get<std::string>()),
          facts.at("driver")};
}

std::vector<Section> run_checks(Cases cases, const Gpu& gpu, Runner& runner, bool needs_pytorch) {
  const bool dropped = gpu.capability < 8 && drop_newer_precisions(cases);
  std::vector<Section> sections;
  sections.push_back({"Self-checks", "", sweeps(cases.self_checks, runner)});
  if (dropped) {
    sections.back().rows.push_back(
        {"tf32 and bf16, throughout", Outcome::skipped, "They need compute capability 8.0."});
  }
  sections.push_back(
      {"Doctor and watch", "", check_diagnostics(cases.watched, runner, needs_pytorch)});
  sections.push_back(check_whole_jobs(cases.jobs, runner, needs_pytorch));
  sections.push_back({"Overlap", "Slower", {}});
  for (const Case& one : cases.overlaps) {
    sections.back().rows.push_back(overlap(one, runner));
  }
  sections.push_back({"Speed", "PyTorch", comparisons(cases.comparisons, runner, needs_pytorch)});
  sections.push_back({"Configs, shortened", "", sweeps(cases.configs, runner)});
  return gpu.is_test_double() ? without_rates(sections) : sections;
}

}  // namespace funnel::gpu_check
