#include "views/plugin/stages_view.hpp"

#include <fmt/core.h>

#include <array>

#include "base/json.hpp"
#include "base/text.hpp"
#include "core/spec/format.hpp"

namespace funnel {

namespace {

std::string flow_text(const funnel_traits& traits) {
  const std::string gives =
      (traits.flags & FUNNEL_TRAIT_KEEPS_FORMAT) != 0 ? "the same" : kinds_text(traits.gives_kind);
  if (traits.role == FUNNEL_ROLE_SOURCE) {
    return fmt::format("A source: gives {}.", gives);
  }
  return fmt::format(
      "A {} stage: takes {}, and gives {}.", traits.role == FUNNEL_ROLE_BATCH ? "batch" : "sample",
      traits.takes_kinds == FUNNEL_KIND_ANY ? "anything" : kinds_text(traits.takes_kinds), gives);
}

bool is_required(const ParamSpec& param) {
  return !param.fallback && (param.flags & FUNNEL_PARAM_OPTIONAL) == 0;
}

std::string param_help(const ParamSpec& param) {
  std::string usage = is_required(param) ? "required" : "optional";
  if (param.fallback) {
    usage = "default " + to_text(*param.fallback);
  }
  return wrapped(
      fmt::format("{}: {} ({})\n{}", param.name, expected_values(param), usage, param.help), 4, 2);
}

Json param_json(const ParamSpec& param) {
  constexpr std::array kTypes{"", "bool", "int", "float", "string", "path", "json"};
  const bool ranged = (param.flags & FUNNEL_PARAM_HAS_RANGE) != 0;
  return {{"name", param.name},
          {"type", kTypes.at(param.type)},
          {"help", param.help},
          {"default", param.fallback ? to_config_value(param, *param.fallback) : Json()},
          {"required", is_required(param)},
          {"choices", param.choices},
          {"min", ranged ? Json(param.min) : Json()},
          {"max", ranged ? Json(param.max) : Json()}};
}

Json backend_json(const Backend& backend) {
  Json json{{"name", backend.name},
            {"library", backend.library},
            {"available", !backend.problem()},
            {"reason", backend.problem()}};
  if (const std::optional<Descriptor>& descriptor = backend.descriptor) {
    constexpr std::array kRoles{"sample", "batch", "source"};
    json["help"] = descriptor->help;
    json["priority"] = descriptor->priority;
    json["role"] = kRoles.at(descriptor->traits.role);
    json["resource"] = resource_text(descriptor->traits.resource);
    json["emulated"] = (descriptor->traits.flags & FUNNEL_TRAIT_EMULATED) != 0;
    json["params"] = Json::array();
    for (const ParamSpec& param : descriptor->params) {
      json["params"].push_back(param_json(param));
    }
  }
  return json;
}

}  // namespace

std::string stage_list(const std::vector<StageListing>& stages, const Style& style) {
  std::string text;
  for (const StageListing& stage : stages) {
    std::vector<std::string> names;
    names.reserve(stage.backends.size());
    for (const Backend* backend : stage.backends) {
      names.push_back(backend->name + (backend->problem() ? " (unavailable)" : ""));
    }
    const Backend& first = *stage.backends.front();
    text += fmt::format("{}  {}\n{}", style.bold(stage.name), style.dim(join(names, ", ")),
                        wrapped(first.descriptor ? first.descriptor->help : *first.problem(), 2));
  }
  return text + "\n\"funnel stages NAME\" shows a stage's parameters.\n";
}

std::string stage_help(const StageListing& stage, const Style& style) {
  std::string text;
  for (const Backend* backend : stage.backends) {
    const bool chosen = backend == stage.backends.front() && !backend->problem();
    text += style.bold(fmt::format("{}, back end {}{}", stage.name, backend->name,
                                   chosen ? " (the default)" : "")) +
            '\n';
    if (backend->problem()) {
      text += style.caution(wrapped("Unavailable: " + *backend->problem(), 2, 2));
    }
    if (const std::optional<Descriptor>& descriptor = backend->descriptor) {
      text += wrapped(descriptor->help, 2) + wrapped(flow_text(descriptor->traits), 2);
      for (const ParamSpec& param : descriptor->params) {
        text += param_help(param);
      }
    }
    text += '\n';
  }
  return text + wrapped(fmt::format("Every pipeline entry also takes {}.", listed(harness_keys())));
}

std::string stages_json(const std::vector<StageListing>& stages) {
  Json json{{"stages", Json::array()}};
  for (const StageListing& stage : stages) {
    Json backends = Json::array();
    for (const Backend* backend : stage.backends) {
      backends.push_back(backend_json(*backend));
    }
    json["stages"].push_back({{"name", stage.name}, {"backends", backends}});
  }
  return dump(json, 1) + '\n';
}

}  // namespace funnel
