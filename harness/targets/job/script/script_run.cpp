#include "targets/job/script/script_run.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/json.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "system/machine/descendants.hpp"
#include "system/machine/load_meter.hpp"
#include "system/machine/machine.hpp"
#include "targets/job/profile/deadline.hpp"
#include "targets/job/profile/profiler.hpp"
#include "targets/job/script/script_process.hpp"

namespace funnel {

namespace {

// The other side is python/funnel_bench/probe/trial/control.py.
class ControlFolder {
 public:
  explicit ControlFolder(const ScriptPlan& plan) {
    replace_file(path("plan"), dump({{"funnel", getpid()},
                                     {"in_place", plan.in_place},
                                     {"arguments", plan.settings.arguments},
                                     {"fetch_threads", plan.settings.fetch_threads},
                                     {"native_decode", plan.settings.native_decode},
                                     {"loop", plan.loop},
                                     {"made_at", plan.made_at},
                                     {"dataset", plan.dataset},
                                     {"least_seconds", plan.least_seconds},
                                     {"most_seconds", plan.most_seconds},
                                     {"alone_seconds", plan.alone_seconds},
                                     {"buffer_bytes", plan.buffer_bytes}}));
  }

  [[nodiscard]] std::filesystem::path path(const char* name) const { return folder_.path() / name; }

  [[nodiscard]] std::vector<std::filesystem::path> entries(std::string_view prefix) const {
    std::vector<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      if (entry.path().filename().string().starts_with(prefix)) {
        found.push_back(entry.path());
      }
    }
    return found;
  }

  [[nodiscard]] std::string signal(const char* name) const {
    std::error_code ignored;
    return read_symlink(path(name), ignored);
  }

  // It changes whenever the loop takes a batch.
  [[nodiscard]] std::filesystem::file_time_type progress() const {
    std::error_code ignored;
    return last_write_time(path("plan"), ignored);
  }

  void cancel() const {
    std::error_code ignored;
    create_symlink("interrupted", path("cancel"), ignored);
  }

 private:
  TemporaryFolder folder_{"funnel-script-"};
};

std::optional<AloneTime> alone_time(const Json& json) {
  if (json.is_null() || json.at("seconds") <= 0) {
    return std::nullopt;
  }
  return AloneTime{json.at("batches"), json.at("seconds"), json.at("cpu"), json.at("queued")};
}

LoopRecord loop_record(const Json& json) {
  LoopRecord record{.key = json.at("key"),
                    .rank = json.at("rank"),
                    .made_at = json.at("made_at"),
                    .made_by = json.at("made_by"),
                    .dataset = json.at("dataset"),
                    .length = json.at("length"),
                    .batch_size = json.at("batch_size"),
                    .workers = json.at("workers"),
                    .prefetch = json.at("prefetch"),
                    .pinned = json.at("pinned"),
                    .can_fetch_in_threads = json.at("can_fetch_in_threads"),
                    .random_crop = json.at("random_crop"),
                    .library = json.at("library"),
                    .gpu = json.at("gpu"),
                    .main_bytes = json.at("main_bytes"),
                    .written_bytes = json.at("written_bytes"),
                    .loader_alone = alone_time(json.at("loader_alone")),
                    .step_alone = alone_time(json.at("step_alone"))};
  if (const Json& together = json.at("together"); !together.is_null()) {
    together.at("marks").get_to(record.marks);
    record.epochs_ended = together.at("epochs_ended");
  }
  return record;
}

// It may hold secrets, so it goes to the terminal and never into an error, which is stored.
std::string show_last_output(const ControlFolder& control) {
  constexpr std::streamoff kMostBytes = 4000;
  constexpr std::ptrdiff_t kMostLines = 12;
  std::ifstream log(control.path("output"), std::ios::ate);
  log.seekg(std::max<std::streamoff>(log.tellg() - kMostBytes, 0));
  std::string text;
  std::getline(log, text, '\0');
  std::vector<std::string> lines = split(replaced(text, "\r", "\n"), '\n');
  std::erase(lines, "");
  lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), kMostLines));
  text = join(lines, "\n");
  if (!lines.empty()) {
    write_all(STDERR_FILENO, printable("The script's output ends with:\n" + text + '\n'));
  }
  return text;
}

// Gives false if the script has ended.
bool wait_a_moment(ScriptProcess& process, ScriptRun& run) {
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const bool is_running = !process.exit_status();
  run.cpu_seconds[wall_seconds()] = descendants_cpu_seconds();
  return is_running;
}

// Returns once the script has ended or is to stop. False if its loop took no batch for too long.
bool follow(const ScriptPlan& plan, const ControlFolder& control, ScriptProcess& process,
            Profiler& profiler, ScriptRun& run) {
  constexpr double kSecondsBeforeHint = 30;
  auto progress = control.progress();
  double since = wall_seconds();
  bool may_hint = true;
  while (wait_a_moment(process, run) && !is_interrupted() && control.signal("stopping").empty()) {
    profiler.follow(process.pids());
    if (const auto now = control.progress(); std::exchange(progress, now) != now) {
      since = wall_seconds();
      may_hint = false;
    } else if (wall_seconds() - since > plan.loop_timeout_seconds) {
      return false;
    } else if (wall_seconds() - since > kSecondsBeforeHint && std::exchange(may_hint, false)) {
      write_all(STDERR_FILENO,
                wrapped(fmt::format("Waiting up to {:g} s for the script's loop over a DataLoader. "
                                    "Ctrl-C stops it. Its output is in {}",
                                    plan.loop_timeout_seconds, control.path("output").string()),
                        2));
    }
  }
  return true;
}

// Each rank stops when it next asks for a batch, saves its record, and ends its workers.
void await_ranks(const ScriptPlan& plan, const ControlFolder& control, ScriptProcess& process,
                 ScriptRun& run) {
  constexpr double kMostSeconds = 30;
  // With protected files, the workers have only their last samples to save.
  constexpr double kWorkersSeconds = 1;
  if (is_interrupted()) {
    if (!plan.in_place) {
      return;
    }
    control.cancel();
  }
  const auto all_have = [&control](std::string_view sign) {
    return control.entries(sign).size() >= control.entries("began-").size();
  };
  Deadline deadline(kMostSeconds);
  bool is_recorded = false;
  while (!process.exit_status() && !all_have("stopped-") && !deadline.has_passed()) {
    if (!plan.in_place && all_have("record-") && !std::exchange(is_recorded, true)) {
      deadline = Deadline(kWorkersSeconds);
    }
    wait_a_moment(process, run);
  }
}

std::string no_loop_text(const ScriptPlan& plan, const ScriptProfile& profile) {
  if (!plan.loop.empty() && !profile.loaders.empty()) {
    std::set<std::string> lines;
    for (const auto& [key, loader] : profile.loaders) {
      lines.insert(loader.line);
    }
    return fmt::format("The script has no loop at {}. It has them at {}.", plan.loop,
                       listed({lines.begin(), lines.end()}));
  }
  return fmt::format(
      "The script's main thread never looped over a PyTorch DataLoader that Funnel could time. {}"
      "funnel watch -- COMMAND still names its costly functions.",
      profile.adapted.contains("torch") ? "" : std::string(kProbeNeeds) + ' ');
}

std::string timeout_text(const ScriptPlan& plan, const ScriptProfile& profile, bool has_begun) {
  return fmt::format(
      "Stopped after {:g} s without a batch. {} If it only needs longer, raise --loop-timeout.",
      plan.loop_timeout_seconds,
      has_begun
          ? "The script took a few from a DataLoader, and then no more: it may train from "
            "another kind of loader. funnel watch -- COMMAND still names its costly functions."
          : no_loop_text(plan, profile));
}

void throw_if_it_failed(const ScriptPlan& plan, const ControlFolder& control,
                        std::optional<int> status, const ScriptRun& run) {
  const std::string refusal = control.signal("cancel");
  if (refusal == "unsharded") {
    throw Error(ErrorKind::failed,
                "The dataset is a stream that never calls get_worker_info(), so every added worker "
                "would repeat the same items. Give each worker its own share first.");
  }
  if (refusal == "own_batches") {
    throw Error(ErrorKind::failed,
                "The script's dataset or batch sampler makes the batches, so --batch-size cannot "
                "set their size. Use the script's own option.");
  }
  if (status.value_or(0) != 0 || !refusal.empty()) {
    const std::string output = show_last_output(control);
    const std::string text =
        refusal.empty() ? fmt::format("The script ended with status {}.", status.value_or(0))
                        : "The loader failed with this setting.";
    if (run.ranks.empty() && refusal.empty()) {
      throw NoLoop(text);
    }
    throw Error(
        mentions_any(output, {"out of memory"}) ? ErrorKind::out_of_memory : ErrorKind::failed,
        text);
  }
  if (run.ranks.empty()) {
    throw NoLoop(no_loop_text(plan, run.profile));
  }
}

}  // namespace

ScriptRun run_script(const ScriptPlan& plan) {
  throw_if_interrupted();
  const ControlFolder control(plan);
  Profiler probe;
  std::map<std::string, std::string> variables = probe.variables();
  variables.insert(plan.settings.variables.begin(), plan.settings.variables.end());
  variables["FUNNEL_PROBE_TRIAL"] = control.path("");
  const LoadMeter meter;
  ScriptRun run{.usable_cores = read_machine().usable_cores};
  ScriptProcess process(plan, variables, control.path("output"));
  const bool is_in_time = follow(plan, control, process, probe, run);
  if (is_in_time) {
    await_ranks(plan, control, process, run);
  }
  run.load = meter.read();
  const std::optional<int> status = process.exit_status();
  process.end();
  throw_if_interrupted();

  run.profile = probe.finish();
  if (!is_in_time) {
    show_last_output(control);
    throw NoLoop(timeout_text(plan, run.profile, !control.entries("began-").empty()));
  }
  for (const std::filesystem::path& file : control.entries("record-")) {
    run.ranks.push_back(loop_record(Json::parse(read_file(file).value_or(""))));
  }
  throw_if_it_failed(plan, control, status, run);
  return run;
}

}  // namespace funnel
