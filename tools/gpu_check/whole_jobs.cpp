#include "gpu_check/whole_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "gpu_check/diagnostics.hpp"

namespace funnel::gpu_check {

namespace {

// Ends a check early, with the row that says why.
struct Stopped {
  Row row;
};

class JobChecks {
 public:
  JobChecks(Runner& runner, double seconds, bool needs_pytorch)
      : runner_(&runner),
        script_(runner.programs().pytorch_script.parent_path() / "plain_jobs.py"),
        seconds_(seconds),
        needs_pytorch_(needs_pytorch) {}

  void model(std::vector<Row>& rows) {
    const std::string name = "all of ResNet-50, training in fp16";
    const double plain = plain_rate(
        name, {{"job", "model"}, {"network", "resnet50"}, {"batch_size", 128}, {"device", "cuda"}});
    const Json entry{{"stage", "torch"}, {"backend", "cuda"}, {"interpreter", python()}};
    rows.push_back(judge_ratio(name, pipeline_rate(name, Json::array({entry}), 128), plain));
  }

  void decode(std::vector<Row>& rows) {
    const std::string name = "nvjpeg with crops, against torchvision's decoding alone";
    const double plain = plain_rate(
        name, {{"job", "decode"}, {"root", photos()}, {"batch_size", 128}, {"device", "cuda"}});
    const Json pipeline = Json::parse(R"([{"stage": "disk_read", "cache": "warm"},
        {"stage": "decode", "backend": "nvjpeg", "crop": true, "flip": true, "threads": 2}])");
    rows.push_back(judge_ratio(name, pipeline_rate(name, pipeline, 128), plain, true));
  }

  void script(std::vector<Row>& rows) {
    const std::string name = "run a training script";
    Json job{{"job", "train"}, {"root", photos()}, {"device", "cuda"}};
    job["workers"] = std::max(cores_ / 2, 1);
    const double plain = plain_rate(name, job);
    job["seconds"] = 2 * seconds_;
    const std::string watched = "watch a training script";
    rows.push_back(
        judge_watch(watched, runner_->run_watched(watched, command_for(job)), {{"computing"}}));
    // Funnel stops it.
    job["seconds"] = 600;
    const Json point = result_of(name, runner_->run_script(name, command_for(job)));
    rows.push_back(judge_ratio(name, point.at("measured").at("items_per_second"), plain));
  }

  void cores(std::vector<Row>& rows) {
    const std::string root = photos();
    const std::string name = "a loader on " + counted(cores_, "core");
    const auto load_on = [&](const std::string& row, int workers) {
      return plain_rate(row, {{"job", "load"}, {"root", root}, {"workers", workers}});
    };
    const auto funnel = [&](const std::string& row, const char* command, double model_rate) {
      return result_of(row, runner_->run_for_json(
                                row, {runner_->programs().funnel, command, script_ + ":Photos",
                                      "--data", root, "--python", python(), "--batch-size=64",
                                      fmt::format("--threads={}", cores_),
                                      fmt::format("--model-rate={}", model_rate),
                                      fmt::format("--max-seconds={}", seconds_), "--json", "-o",
                                      runner_->result_file()}))
          .at("funnel");
    };
    const double plain = load_on(name, cores_);
    const Json point = funnel(name, "run", 1e6).at("points").at(0);
    rows.push_back(judge_ratio(name, point.at("measured").at("items_per_second"), plain));

    // A model that half of the cores should keep 90% busy.
    const std::string sizing = "the cores that advise asks for";
    const int half = std::max(cores_ / 2, 1);
    const double model_rate = load_on(sizing, half) / 0.9;
    rows.push_back(judge_ratio(
        sizing, funnel(sizing, "advise", model_rate).at("sizing").at("cores_to_feed_gpu"), half));
  }

 private:
  [[nodiscard]] const std::string& python() const { return runner_->programs().python; }
  [[nodiscard]] std::vector<std::string> command_for(const Json& job) const {
    return {python(), "-B", script_, dump(job)};
  }

  static Json result_of(const std::string& name, const Run& run) {
    if (!run.status) {
      throw Stopped{{name, Outcome::not_run, kOutOfTime}};
    }
    if (run.status != 0 || run.results.empty()) {
      throw Stopped{{name, Outcome::failed, run.complaint}};
    }
    return run.results.front();
  }

  double plain_rate(const std::string& name, Json job) {
    job["seconds"] = seconds_;
    const Run run = runner_->run_for_json(name + ", plainly", command_for(job));
    if (run.results.empty()) {
      throw Stopped{judge_without_answer({name}, run, needs_pytorch_)};
    }
    return run.results.front().at("items_per_second");
  }

  [[nodiscard]] Json config_for(const Json& pipeline, int batch_size) const {
    return {{"dataset", {{"synthetic", {{"count", 256}, {"width", 500}, {"height", 375}}}}},
            {"pipeline", pipeline},
            {"sweep", {{"batch_size", batch_size}, {"threads", 2}, {"image_size", 224}}},
            {"measure", {{"max_seconds", seconds_}}}};
  }

  double pipeline_rate(const std::string& name, const Json& pipeline, int batch_size) {
    const Case one{name, config_for(pipeline, batch_size)};
    const Run run = runner_->run_funnel(one);
    if (const std::optional<Row> trouble = trouble_with(one, run)) {
      throw Stopped{*trouble};
    }
    return run.results.front().at("measured").at("items_per_second");
  }

  // Funnel's synthetic ones. The run that makes them also counts the cores.
  std::string photos() {
    if (photos_.empty()) {
      Case one{"making photos", config_for(Json::parse(R"([{"stage": "disk_read"}])"), 1)};
      one.config["measure"]["max_seconds"] = 0.01;
      const Json result =
          result_of(one.name, runner_->run_for_json(one.name, runner_->command_for(one)));
      photos_ = result.at("funnel").at("dataset").at("path");
      cores_ = std::max(result.at("funnel").at("machine").at("usable_cores").get<int>(), 1);
    }
    return photos_;
  }

  Runner* runner_;
  std::string script_;
  double seconds_;
  bool needs_pytorch_;
  std::string photos_;
  int cores_ = 1;
};

}  // namespace

Row judge_ratio(const std::string& name, double funnels, double plain, bool or_faster) {
  const double ratio = funnels / plain;
  const bool holds = or_faster ? ratio >= 1 : std::abs(ratio - 1) <= 0.1;
  const char* note = or_faster ? "It should be at least as fast." : "They should agree within 10%.";
  return {name,
          holds ? Outcome::passed : Outcome::failed,
          holds ? "" : note,
          rate_text(funnels),
          rate_text(plain),
          ratio};
}

Section check_whole_jobs(const Jobs& jobs, Runner& runner, bool needs_pytorch) {
  constexpr std::array kChecks{&JobChecks::model, &JobChecks::decode, &JobChecks::script,
                               &JobChecks::cores};
  JobChecks checks(runner, jobs.seconds, needs_pytorch);
  Section section{"Whole jobs", "Plain", {}, "Ratio"};
  for (const std::string& name : jobs.names) {
    try {
      const auto index = std::ranges::find(kJobNames, name) - kJobNames.begin();
      (checks.*kChecks.at(index))(section.rows);
    } catch (const Stopped& stopped) {
      section.rows.push_back(stopped.row);
    } catch (const Json::exception& error) {
      section.rows.push_back(
          {name, Outcome::failed, std::string("A figure is missing: ") + error.what()});
    }
  }
  return section;
}

}  // namespace funnel::gpu_check
