#include "planning/plan/plan.hpp"

#include <algorithm>
#include <set>

#include "base/url.hpp"
#include "planning/config/dataset_path.hpp"
#include "planning/plan/chain.hpp"
#include "planning/plan/copies.hpp"
#include "planning/plan/entry.hpp"
#include "planning/plan/lane_rules.hpp"
#include "planning/plan/memory_fit.hpp"
#include "planning/plan/memory_need.hpp"
#include "planning/plan/resolved_config.hpp"
#include "planning/plan/sweep.hpp"

namespace funnel {

namespace {

class Planner {
 public:
  Planner(const Config& config, const Environment& machine, Inspector& inspector, Catalog& catalog)
      : config_(&config),
        inspector_(&inspector),
        catalog_(&catalog),
        environment_(machine),
        axes_(sweep_axes(config, machine.usable_cores)),
        variants_(config.pipeline.size()) {
    environment_.measure = config.measure;
    environment_.config_dir = config.dir.string();
    if (config.dataset_path) {
      environment_.dataset_path = dataset_location(*config.dataset_path, config.dir).string();
    }
  }

  Plan plan() {
    std::set<Params> seen;
    for (const std::vector<std::size_t>& choice : combinations(axes_)) {
      std::vector<ResolvedEntry> entries = resolve(choice);
      PlannedPoint point = identify(choice, entries);
      // A value may be listed twice, or spelled two ways.
      if (seen.insert(point.params).second) {
        std::erase_if(entries, [](const ResolvedEntry& entry) { return !entry.enabled(); });
        build(point, entries);
        plan_.points.push_back(std::move(point));
      }
    }
    choose_dataset();
    refuse_points_too_large();
    plan_.resolved_config = resolved_config(*config_, plan_, axes_, variants_);
    return std::move(plan_);
  }

 private:
  void warn(const std::optional<Warning>& warning) {
    if (warning && std::ranges::count(plan_.warnings, *warning) == 0) {
      plan_.warnings.push_back(*warning);
    }
  }

  std::vector<ResolvedEntry> resolve(const std::vector<std::size_t>& choice) {
    std::vector<Entry> pipeline = config_->pipeline;
    for (std::size_t index = 0; index < axes_.size(); ++index) {
      if (const SweepAxis& axis = axes_[index]; axis.entry) {
        pipeline[*axis.entry].settings[axis.key] = axis.given.values[choice[index]];
      }
    }
    std::vector<ResolvedEntry> entries;
    for (const Entry& entry : pipeline) {
      std::vector<ResolvedEntry>& known = variants_[entries.size()];
      const ResolvedEntry& resolved =
          entries.emplace_back(resolve_entry(entry, *catalog_, config_->dir));
      if (std::ranges::count(known, resolved.descriptor, &ResolvedEntry::descriptor) == 0) {
        known.push_back(resolved);
      }
      warn(resolved.fallback);
    }
    return entries;
  }

  [[nodiscard]] PlannedPoint identify(const std::vector<std::size_t>& choice,
                                      const std::vector<ResolvedEntry>& entries) const {
    PlannedPoint point;
    for (std::size_t index = 0; index < axes_.size(); ++index) {
      const SweepAxis& axis = axes_[index];
      Value& value = point.params[axis.given.key];
      point.choices.push_back(
          {axis.given.key, axis.given.place, {axis.given.values[choice[index]]}});
      bool changes_job = axis.key == "image_size";
      if (axis.entry) {
        const ResolvedEntry& entry = entries[*axis.entry];
        const std::vector<ParamSpec> keys = entry_keys(*entry.descriptor);
        const ParamSpec& key = *std::ranges::find(keys, axis.key, &ParamSpec::name);
        // A path stays as typed, so that the point has one name on every machine.
        value = key.type == FUNNEL_PARAM_PATH
                    ? axis.given.values[choice[index]].as(typed_spec(key.name, FUNNEL_PARAM_STRING))
                    : label_of(key, entry.values.at(axis.key));
        changes_job = (key.flags & FUNNEL_PARAM_TUNING) == 0;
      } else {
        value = axis.given.values[choice[index]].as(standard_axis(axis.key));
      }
      if (changes_job) {
        point.workload[axis.given.key] = value;
      }
    }
    return point;
  }

  void build(PlannedPoint& point, std::vector<ResolvedEntry>& entries) {
    if (entries.empty()) {
      config_->pipeline.front().origin.reject("every stage of the pipeline is disabled.");
    }
    warn(settle_copies(entries));
    const auto axis = [&point](const char* key) {
      return static_cast<int>(std::get<std::int64_t>(point.params.at(key)));
    };
    Environment& environment = point.spec.environment = environment_;
    environment.batch_size = axis("batch_size");
    environment.image_size = axis("image_size");
    try {
      connect_stages(entries, environment, *inspector_, *catalog_);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::crashed) {
        throw;
      }
      point.failure = error;
      return;
    }
    point.spec.lanes = assign_lanes(entries, axis("threads"));
    std::ranges::transform(entries, std::back_inserter(point.spec.stages), &ResolvedEntry::spec);
  }

  void choose_dataset() {
    const bool read = std::ranges::any_of(plan_.points, [](const PlannedPoint& point) {
      return point.failure || point.spec.stages.front().has(FUNNEL_TRAIT_READS_DATASET);
    });
    if (read && config_->dataset_path) {
      plan_.dataset_path = without_secrets(environment_.dataset_path);
    } else if (read) {
      plan_.synthetic = config_->synthetic.value_or(SyntheticSpec{});
    } else if (config_->dataset_path || config_->synthetic) {
      plan_.warnings.push_back(
          {"dataset_unused", "No stage reads the dataset, so the figures say nothing about it."});
    }
  }

  void refuse_points_too_large() {
    std::size_t refused = 0;
    for (PlannedPoint& point : plan_.points) {
      if (!point.failure) {
        point.failure = planned_misfit(point.spec);
        refused += point.failure ? 1 : 0;
      }
    }
    if (refused == plan_.points.size()) {
      const PlannedPoint& smallest = *std::ranges::min_element(
          plan_.points, {},
          [](const PlannedPoint& point) { return memory_need(point.spec).total(); });
      reject((refused > 1 ? "even the smallest point is " : "the point is ") +
             std::string(smallest.failure->what()));
    }
  }

  const Config* config_;
  Inspector* inspector_;
  Catalog* catalog_;
  Environment environment_;
  std::vector<SweepAxis> axes_;
  std::vector<std::vector<ResolvedEntry>> variants_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Config& config, const Environment& machine, Inspector& inspector,
               Catalog& catalog) {
  return Planner(config, machine, inspector, catalog).plan();
}

}  // namespace funnel
