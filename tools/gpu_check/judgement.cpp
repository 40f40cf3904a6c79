#include "gpu_check/judgement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"

namespace funnel::gpu_check {

namespace {

double rate_of(const Json& holder) { return holder.at("items_per_second").get<double>(); }

// "flops" or "bytes".
std::string unit_of(const Json& stage) {
  return stage.at("counters").contains("flops") ? "flops" : "bytes";
}

double work_per_item(const Json& stage) {
  return stage.at("counters").at(unit_of(stage)).get<double>();
}

// In TFLOP/s or GB/s.
std::string work_rate_text(const Json& stage, double items_per_second) {
  const double scale = unit_of(stage) == "flops" ? 1e12 : 1e9;
  return rate_text(work_per_item(stage) * items_per_second / scale);
}

std::string params_text(const Json& point) {
  std::vector<std::string> params;
  for (const auto& param : point.at("params").items()) {
    params.push_back(param.key() + '=' + to_text(param.value().get<Value>()));
  }
  return join(params, " ");
}

std::string points_text(std::size_t good, std::size_t all) {
  return fmt::format("{} of {}", good, counted(static_cast<double>(all), "point"));
}

Outcome outcome_for(double ratio) {
  return ratio >= kTargetRatio ? Outcome::passed : Outcome::failed;
}

}  // namespace

std::vector<Json> gpu_stages(const Json& point) {
  std::vector<Json> stages;
  for (const Json& stage : point.at("stages")) {
    const Json& backend = stage.at("backend");
    if (backend == "cuda" || backend == "cublas" || backend == "cudnn" || backend == "nvjpeg") {
      stages.push_back(stage);
    }
  }
  return stages;
}

std::optional<Row> trouble_with(const Case& one, const Run& run) {
  if (!run.status) {
    return Row{one.name, Outcome::not_run, kOutOfTime};
  }
  const auto is_ok = [](const Json& point) { return point.at("status") == "ok"; };
  if (const auto bad = std::ranges::find_if_not(run.results, is_ok); bad != run.results.end()) {
    return Row{one.name, Outcome::failed,
               fmt::format("{} (at {})", bad->at("error").get<std::string>(), params_text(*bad)),
               points_text(std::ranges::count_if(run.results, is_ok), run.results.size())};
  }
  if (run.status != 0 || run.results.empty()) {
    return Row{one.name, Outcome::failed, run.complaint};
  }
  if (std::ranges::all_of(run.results, [](const Json& at) { return gpu_stages(at).empty(); })) {
    return Row{one.name, Outcome::failed, "No stage ran on the GPU."};
  }
  return std::nullopt;
}

Row judge_sweep(const Case& one, const Run& run) {
  if (const std::optional<Row> trouble = trouble_with(one, run)) {
    return *trouble;
  }
  for (const Json& point : run.results) {
    for (const Json& stage : gpu_stages(point)) {
      if (!stage.at("facts").contains("self_check")) {
        return {one.name, Outcome::failed,
                stage.at("name").get<std::string>() + " did not report a self-check."};
      }
    }
  }
  return {one.name, Outcome::passed, "", points_text(run.results.size(), run.results.size())};
}

std::int64_t repeats_to_match_the_copy(const Json& point) {
  const std::vector<Json> stages = gpu_stages(point);
  return std::max(1L, std::lround(rate_of(stages.back()) / rate_of(stages.front())));
}

Row judge_overlap(const std::string& name, const Json& point) {
  // The less alike the two are, the less a failure to overlap costs: at this balance, 25%.
  constexpr double kWorstBalance = 3;
  const std::vector<Json> stages = gpu_stages(point);
  if (stages.size() != 2) {
    return {name, Outcome::failed, "This needs a copy and a computation, both on the GPU."};
  }
  const double slower = std::min(rate_of(stages[0]), rate_of(stages[1]));
  const double balance = std::max(rate_of(stages[0]), rate_of(stages[1])) / slower;
  const double together = rate_of(point.at("measured"));
  const double ratio = together / slower;
  Row row{name, outcome_for(ratio), "", rate_text(together) + "/s", rate_text(slower), ratio};
  if (balance > kWorstBalance) {
    row.outcome = Outcome::failed;
    row.note = fmt::format("One stage is {:.1f} times as fast as the other, so this shows little.",
                           balance);
  } else if (row.outcome == Outcome::failed && point.at("bottleneck").at("resource") == "cpu") {
    row.note = "The CPU could not supply batches as fast as the GPU took them.";
  }
  return row;
}

Row funnel_row(const Case& one, const Json& point) {
  const Json stage = gpu_stages(point).front();
  const char* unit = unit_of(stage) == "flops" ? " TFLOP/s" : " GB/s";
  Row row{.name = one.name, .measured = work_rate_text(stage, rate_of(stage)) + unit};
  for (const auto& axis : one.config.at("sweep").items()) {
    if (axis.value().is_array()) {
      row.name += ", " + to_text(point.at("params").at(axis.key()).get<Value>());
    }
  }
  return row;
}

Json pytorch_request(const Case& one, const Json& point) {
  Json request = one.config.at("pipeline").front();
  for (const auto& param : point.at("params").items()) {
    // Without the entry's name, if the key has one.
    request[param.key().substr(param.key().find('.') + 1)] = param.value();
  }
  request["seconds"] = one.config.at("measure").at("max_seconds").get<double>() / 2;
  return request;
}

Row judge_against_pytorch(Row row, const Json& point, const Json& answer) {
  row.outcome = Outcome::failed;
  if (answer.contains("error")) {
    row.note = "PyTorch failed: " + answer.at("error").get<std::string>();
    return row;
  }
  const Json stage = gpu_stages(point).front();
  const double pytorchs_work = answer.value(unit_of(stage), 0.0);
  if (std::abs(pytorchs_work - work_per_item(stage)) > 1e-4 * work_per_item(stage)) {
    row.note = fmt::format("The work differs: {:g} {} per item in Funnel, and {:g} in PyTorch.",
                           work_per_item(stage), unit_of(stage), pytorchs_work);
    return row;
  }
  row.reference = work_rate_text(stage, rate_of(answer));
  row.ratio = rate_of(stage) / rate_of(answer);
  row.outcome = outcome_for(*row.ratio);
  return row;
}

Row judge_without_answer(Row row, const Run& pytorch, bool needs_pytorch) {
  constexpr int kNoSuchProgram = 127;
  if (!pytorch.status) {
    row.outcome = Outcome::not_run;
    row.note = kOutOfTime;
    return row;
  }
  const bool is_missing = pytorch.status == kUnavailable || pytorch.status == kNoSuchProgram;
  row.outcome = is_missing && !needs_pytorch ? Outcome::skipped : Outcome::failed;
  row.note = (is_missing ? "No PyTorch: " : "PyTorch stopped: ") + pytorch.complaint;
  return row;
}

}  // namespace funnel::gpu_check
