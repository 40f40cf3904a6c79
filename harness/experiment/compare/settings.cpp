#include "experiment/compare/settings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/json.hpp"
#include "core/spec/point_spec.hpp"
#include "results/file/field.hpp"

namespace funnel {

namespace {

void add_entries(const Result& result, PipelineSettings& settings) {
  for (const PointResult& point : result.points) {
    if (!point.analysis) {
      continue;
    }
    for (const StageCost& cost : point.analysis->stages) {
      const StageRecord& stage = cost.record;
      const bool plain = stage.stage == stage.name || stage.stage.empty();
      const std::string entry = plain ? stage.name : stage.name + " (" + stage.stage + ")";
      if (stage.name != kCollate && stage.stage != kPauses &&
          std::ranges::count(settings.entries, entry) == 0) {
        settings.entries.push_back(entry);
      }
    }
  }
}

}  // namespace

const StageCost* stage_named(const Analysis& analysis, const std::string& name) {
  const auto stage = std::ranges::find(analysis.stages, name,
                                       [](const StageCost& cost) { return cost.record.name; });
  return stage == analysis.stages.end() ? nullptr : &*stage;
}

PipelineSettings settings_of(const Result& result) {
  PipelineSettings settings;
  add_entries(result, settings);
  const Json json = Json::parse(result.config);
  const std::string name = "the config of " + result.label;
  const Field config(json, name);
  if (const Field command = config["command"]; command.is_set()) {
    settings.command = command.texts();
  }
  const Field pipeline = config["pipeline"];
  for (const Field& entry : pipeline.elements()) {
    const std::string prefix = entry[entry["name"].is_set() ? "name" : "stage"].text() + ".";
    for (const Field& key : entry.members()) {
      if (key.key() != "name" && key.key() != "stage") {
        settings.fixed[prefix + key.key()] = key.value();
      }
    }
  }
  std::map<std::string, std::set<Value>> values;
  for (const PointResult& point : result.points) {
    for (const auto& [key, value] : point.params) {
      if (key.find('.') != std::string::npos) {
        values[key].insert(value);
      }
    }
  }
  for (const auto& [key, taken] : values) {
    if (taken.size() == 1) {
      settings.fixed[key] = *taken.begin();
    } else {
      settings.fixed.erase(key);
      settings.swept.push_back(key);
    }
  }
  return settings;
}

}  // namespace funnel
