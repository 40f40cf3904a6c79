#include "planning/plan/resolved_config.hpp"

#include <algorithm>

#include "base/json.hpp"

namespace funnel {

namespace {

Json entry_json(const std::vector<ResolvedEntry>& variants) {
  const ResolvedEntry& first = variants.front();
  Json json{{"stage", first.spec.stage}, {"name", first.spec.name}};
  for (const ParamSpec& key : entry_keys(*first.descriptor)) {
    const auto value = first.values.find(key.name);
    if (value == first.values.end()) {
      // These follow the sweep or the lane rules, which a value would override.
      json[key.name] = nullptr;
    } else if (key.name == "backend" ||
               std::ranges::all_of(variants, [&](const ResolvedEntry& other) {
                 const auto same = other.values.find(key.name);
                 return same != other.values.end() && *same == *value;
               })) {
      json[key.name] = to_config_value(key, value->second);
    }
  }
  return json;
}

Json axis_json(const SweepAxis& axis, const Config& config, const Plan& plan,
               const std::vector<std::vector<ResolvedEntry>>& variants) {
  ParamSpec spec;
  if (axis.entry) {
    const std::vector<ParamSpec> keys = entry_keys(*variants[*axis.entry].front().descriptor);
    spec = *std::ranges::find(keys, axis.key, &ParamSpec::name);
  }
  Json values = Json::array();
  if (spec.type == FUNNEL_PARAM_PATH) {
    for (const Setting& path : axis.given.values) {
      values.push_back(path.as(spec, config.dir));
    }
    return values;
  }
  for (const PlannedPoint& point : plan.points) {
    const Json value = to_config_value(spec, point.params.at(axis.given.key));
    if (std::find(values.begin(), values.end(), value) == values.end()) {
      values.push_back(value);
    }
  }
  return values;
}

}  // namespace

std::string resolved_config(const Config& config, const Plan& plan,
                            const std::vector<SweepAxis>& axes,
                            const std::vector<std::vector<ResolvedEntry>>& variants) {
  Json json{{"name", config.name}, {"dataset", nullptr}};
  if (plan.dataset_path) {
    json["dataset"]["path"] = *plan.dataset_path;
  } else if (const auto& audio = plan.synthetic; audio && audio->seconds > 0) {
    json["dataset"]["synthetic"] = {
        {"count", audio->count}, {"seconds", audio->seconds}, {"seed", audio->seed}};
  } else if (const auto& photos = plan.synthetic) {
    json["dataset"]["synthetic"] = {{"count", photos->count},
                                    {"width", photos->width},
                                    {"height", photos->height},
                                    {"seed", photos->seed}};
  }
  for (const std::vector<ResolvedEntry>& entry : variants) {
    json["pipeline"].push_back(entry_json(entry));
  }
  for (const SweepAxis& axis : axes) {
    json["sweep"][axis.given.key] = axis_json(axis, config, plan, variants);
  }
  json["measure"] = {{"max_seconds", config.measure.max_seconds},
                     {"extend", config.measure.extend},
                     {"timeout_seconds", config.measure.timeout_seconds},
                     {"precision_percent", config.measure.precision_percent},
                     {"seed", config.measure.seed}};
  json["plugin_path"] = Json::array();
  for (const Setting& folder : config.plugin_path) {
    json["plugin_path"].push_back(
        folder.as(typed_spec("plugin_path", FUNNEL_PARAM_PATH), config.dir));
  }
  return dump(json);
}

}  // namespace funnel
