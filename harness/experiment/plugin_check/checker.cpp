#include "experiment/plugin_check/checker.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "base/progress.hpp"
#include "base/subprocess.hpp"
#include "core/spec/format.hpp"
#include "experiment/plugin_check/diagnosis.hpp"
#include "experiment/plugin_check/trial_plan.hpp"
#include "planning/plan/plan.hpp"
#include "planning/synthetic/photos.hpp"
#include "results/result/result.hpp"
#include "system/machine/machine.hpp"
#include "targets/pipeline/process/supervisor.hpp"

namespace funnel {

namespace {

constexpr const char* kConfiguring = "describe_input or configure";
constexpr const char* kStopped = "stopped at a fault";

class Checker {
 public:
  Checker(const std::string& library, Overrides overrides, double timeout_seconds)
      : overrides_(std::move(overrides)),
        timeout_seconds_(timeout_seconds),
        supervisor_(timeout_seconds),
        report_{.library = library} {}

  CheckReport check() {
    if (!load()) {
      leave_unchecked(Aspect::load, kStopped);
      return std::move(report_);
    }
    try {
      try_every_point();
    } catch (const Error& error) {
      rethrow_interrupt(error);
      report_.obstacle = error;
    }
    if (report_.obstacle) {
      leave_unchecked(Aspect::calls, "it could not be tried");
    } else if (stopped_) {
      leave_unchecked(Aspect::calls, kStopped);
    }
    return std::move(report_);
  }

 private:
  static void rethrow_interrupt(const Error& error) {
    if (error.kind() == ErrorKind::interrupted) {
      throw error;
    }
  }

  bool load() {
    try {
      report_.descriptor = supervisor_.describe(report_.library);
    } catch (const Error& error) {
      rethrow_interrupt(error);
      report_.faults = {load_fault(error, report_.library, timeout_seconds_)};
      return false;
    }
    report_.faults = declaration_faults(*report_.descriptor);
    return std::ranges::count(report_.faults, Aspect::load, &Fault::aspect) == 0;
  }

  void try_every_point() {
    const Descriptor& plugin = *report_.descriptor;
    if (plugin.unavailable) {
      throw Error(ErrorKind::unavailable, "it cannot run here: " + *plugin.unavailable);
    }
    std::vector<std::filesystem::path> folders = plugin_folders({}, {}, this_program());
    Catalog built_in(folders, supervisor_);
    const std::vector<TrialPoint> points = trial_points(plugin, overrides_, built_in);
    folders.insert(folders.begin(), std::filesystem::path(plugin.library).parent_path());
    Catalog catalog(folders, supervisor_);

    Progress progress(points.size(), 1);
    for (const TrialPoint& point : points) {
      progress.start_step(params_text(point.params), 1);
      if (const std::optional<PointSpec> spec = planned(point, catalog)) {
        for (const funnel_buffer& input : trial_inputs(*spec, plugin)) {
          if (!stopped_) {
            report_.trials.push_back({point.params});
            try_input(*spec, input, progress);
          }
        }
      }
      if (stopped_) {
        return;
      }
      progress.finish_step("tried");
    }
    const auto was_refused = [](const TrialRecord& trial) { return trial.refusal.has_value(); };
    if (std::ranges::all_of(report_.trials, was_refused)) {
      throw Error(*report_.trials.back().refusal);
    }
  }

  std::optional<PointSpec> planned(TrialPoint point, Catalog& catalog) {
    point.config.measure.timeout_seconds = timeout_seconds_;
    const Environment machine{.usable_cores = machine_.usable_cores,
                              .available_bytes = machine_.available_bytes};
    try {
      Plan plan = make_plan(point.config, machine, supervisor_, catalog);
      PlannedPoint& only = plan.points.front();
      if (only.failure) {
        throw Error(*only.failure);
      }
      if (plan.synthetic) {
        only.spec.environment.dataset_path = ensure_synthetic_photos(*plan.synthetic, 1, {});
      }
      return only.spec;
    } catch (const Error& error) {
      report_.trials.push_back({point.params});
      note_error(error, kConfiguring);
      return std::nullopt;
    }
  }

  void try_input(const PointSpec& spec, const funnel_buffer& input, Progress& progress) {
    report_.trials.back().input = input.kind == FUNNEL_KIND_NONE ? "" : format_text(input);
    std::string place = kConfiguring;
    try {
      Trial trial = make_trial(spec, input, supervisor_);
      trial.watch_memory = std::ranges::count(report_.faults, Aspect::memory, &Fault::aspect) == 0;
      note_observations(supervisor_.try_out(trial, [&](const std::string& shown) {
        // The plugin may show progress of its own.
        const std::set<std::string> places{kSettingUp, kNamingItems, kProcessing, kTearingDown};
        place = places.contains(shown) ? shown : "";
        progress.tick("");
      }));
    } catch (const Error& error) {
      note_error(error, place);
    }
  }

  void note_error(const Error& error, const std::string& place) {
    rethrow_interrupt(error);
    if (const std::optional<Fault> fault = call_fault(error, place, timeout_seconds_)) {
      note_fault(*fault);
      stopped_ = true;
    } else {
      report_.trials.back().refusal = error;
    }
  }

  void note_observations(const Observations& seen) {
    TrialRecord& record = report_.trials.back();
    record.calls = seen.calls;
    if (seen.skipped == seen.calls) {
      record.refusal.emplace(
          ErrorKind::bad_input,
          "it skipped every item (" + seen.skip_reason +
              "). --data gives a source, or a stage that takes bytes, your files.");
    }
    for (const Fault& fault : observed_faults(seen)) {
      note_fault(fault);
    }
    for (const auto& [aspect, reason] : {std::pair{Aspect::input, seen.input_unseen},
                                         std::pair{Aspect::output, seen.output_unseen},
                                         std::pair{Aspect::memory, seen.memory_unseen}}) {
      if (reason) {
        report_.unchecked[aspect] = *reason;
      }
    }
  }

  // Each kind once, from the first trial that shows it.
  void note_fault(Fault fault) {
    const auto is_same = [&fault](const Fault& known) {
      return known.trial && known.id == fault.id;
    };
    if (std::ranges::none_of(report_.faults, is_same)) {
      fault.trial = report_.trials.size() - 1;
      report_.faults.push_back(std::move(fault));
    }
  }

  void leave_unchecked(Aspect first, const std::string& reason) {
    for (const Aspect aspect : kAspects) {
      if (aspect >= first) {
        report_.unchecked[aspect] = reason;
      }
    }
  }

  Overrides overrides_;
  double timeout_seconds_;
  Machine machine_ = read_machine();
  Supervisor supervisor_;
  CheckReport report_;
  // After a call that did not succeed, more trials would only repeat it.
  bool stopped_ = false;
};

}  // namespace

CheckReport check_plugin(const std::string& library, const Overrides& overrides,
                         double timeout_seconds) {
  return Checker(library, overrides, timeout_seconds).check();
}

}  // namespace funnel
