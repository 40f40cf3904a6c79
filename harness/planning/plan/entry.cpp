#include "planning/plan/entry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "planning/config/limits.hpp"

namespace funnel {

namespace {

ParamSpec tuning(ParamSpec spec, std::optional<Value> fallback = std::nullopt) {
  spec.flags |= FUNNEL_PARAM_TUNING | FUNNEL_PARAM_OPTIONAL;
  spec.fallback = std::move(fallback);
  return spec;
}

// Runs a look-up, and adds the place in the config to any error.
template <typename LookUp>
auto placed(const Setting& setting, const LookUp& look_up) {
  try {
    return look_up();
  } catch (const Error& error) {
    throw Error(error.kind(), setting.place + ": " + error.what());
  }
}

// The back ends that the entry may use, the preferred one first.
std::vector<const Backend*> candidates(const Entry& entry, Catalog& catalog) {
  placed(entry.origin, [&] { return catalog.backend_names(entry.stage); });
  if (const auto given = entry.settings.find("backend"); given != entry.settings.end()) {
    const Setting& setting = given->second;
    const auto name = std::get<std::string>(setting.as(typed_spec("backend", FUNNEL_PARAM_STRING)));
    if (name != "auto") {
      return {placed(setting, [&] { return &catalog.backend(entry.stage, name); })};
    }
  }
  return catalog.backends(entry.stage);
}

Params checked_values(const Entry& entry, const Descriptor& descriptor,
                      const std::filesystem::path& config_dir) {
  const std::vector<ParamSpec> keys = entry_keys(descriptor);
  Params values;
  for (const auto& [key, setting] : entry.settings) {
    const auto spec = std::ranges::find(keys, key, &ParamSpec::name);
    if (spec == keys.end()) {
      std::vector<std::string> known;
      std::ranges::transform(descriptor.params, std::back_inserter(known), &ParamSpec::name);
      const std::string own = known.empty() ? "none" : join(known, ", ");
      known.insert(known.end(), harness_keys().begin(), harness_keys().end());
      setting.reject(fmt::format("{} has no parameter \"{}\".{} With the back end {}, it has: {}.",
                                 entry.stage, key, did_you_mean(key, known), descriptor.backend,
                                 own));
    }
    values[key] = setting.as(*spec, config_dir);
  }
  for (const ParamSpec& spec : keys) {
    if (spec.fallback) {
      values.try_emplace(spec.name, *spec.fallback);
    } else if (!values.contains(spec.name) && (spec.flags & FUNNEL_PARAM_OPTIONAL) == 0) {
      entry.origin.reject(
          fmt::format("{} needs \"{}\": {}.", entry.stage, spec.name, expected_values(spec)));
    }
  }
  return values;
}

std::optional<Warning> fallback_warning(const Entry& entry,
                                        const std::vector<const Backend*>& backends) {
  const Backend& chosen = *backends.front();
  for (const Backend* other : backends) {
    if (other != &chosen && !chosen.problem() && other->problem() &&
        (!other->descriptor || other->descriptor->priority > chosen.descriptor->priority)) {
      return Warning{kBackendFallback,
                     fmt::format("{} uses the back end {}, since {} is unavailable: {}.",
                                 entry.stage, chosen.name, other->name, *other->problem())};
    }
  }
  return std::nullopt;
}

// Settings that only the back end that was passed over would take are not the user's mistake.
Params values_for(const Entry& entry, const std::vector<const Backend*>& backends,
                  const std::filesystem::path& config_dir) {
  try {
    return checked_values(entry, *backends.front()->descriptor, config_dir);
  } catch (const Error& error) {
    const std::optional<Warning> fallback = fallback_warning(entry, backends);
    if (!fallback) {
      throw;
    }
    for (const Backend* other : backends) {
      if (other->descriptor && other->problem()) {
        checked_values(entry, *other->descriptor, config_dir);
        throw Error(ErrorKind::unavailable, fmt::format("{} {}", error.what(), fallback->message));
      }
    }
    throw;
  }
}

}  // namespace

std::optional<int> ResolvedEntry::number(const std::string& key) const {
  const auto found = values.find(key);
  return found == values.end()
             ? std::nullopt
             : std::optional(static_cast<int>(std::get<std::int64_t>(found->second)));
}

std::optional<std::string> ResolvedEntry::lane() const {
  const auto found = values.find("lane");
  return found == values.end() ? std::nullopt : std::optional(std::get<std::string>(found->second));
}

StageSpec ResolvedEntry::asking(const std::function<StageSpec()>& question) const {
  try {
    return question();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::crashed || error.kind() == ErrorKind::interrupted) {
      throw;
    }
    throw Error(error.kind() == ErrorKind::unavailable ? error.kind() : ErrorKind::bad_input,
                fmt::format("{}: {}: {}", origin.place, spec.name, error.what()));
  }
}

std::vector<ParamSpec> entry_keys(const Descriptor& descriptor) {
  std::vector<ParamSpec> keys{
      tuning(typed_spec("backend", FUNNEL_PARAM_STRING)),
      {.name = "enabled", .type = FUNNEL_PARAM_BOOL, .fallback = true},
      tuning(ranged_spec("threads", FUNNEL_PARAM_INT, 1, kMaxThreads)),
      tuning(ranged_spec("inner_threads", FUNNEL_PARAM_INT, 1, kMaxThreads)),
      tuning(typed_spec("lane", FUNNEL_PARAM_STRING)),
      tuning(ranged_spec("device", FUNNEL_PARAM_INT, 0, 1023), std::int64_t{0}),
      tuning(ranged_spec("prefetch", FUNNEL_PARAM_INT, 1, kMaxPrefetch))};
  keys.insert(keys.end(), descriptor.params.begin(), descriptor.params.end());
  return keys;
}

ResolvedEntry resolve_entry(const Entry& entry, Catalog& catalog,
                            const std::filesystem::path& config_dir) {
  const std::vector<const Backend*> backends = candidates(entry, catalog);
  const Backend& chosen = *backends.front();
  if (chosen.load_error) {
    entry.origin.reject(chosen.load_error->what());
  }
  // Not in the initialiser below: if that throws, GCC 12 destroys its nested aggregate twice.
  const Params values = values_for(entry, backends, config_dir);
  ResolvedEntry resolved{.origin = entry.origin,
                         .descriptor = &*chosen.descriptor,
                         .spec = {.name = entry.name,
                                  .stage = entry.stage,
                                  .backend = chosen.name,
                                  .library = chosen.library},
                         .values = values};
  resolved.spec.device = *resolved.number("device");
  if (resolved.only_copies()) {
    // Both depend on the stage that the copy serves.
    resolved.values.try_emplace("backend", "auto");
    if (!entry.settings.contains("device")) {
      resolved.values.erase("device");
    }
  } else {
    resolved.values["backend"] = chosen.name;
  }
  resolved.spec.params = resolved.values;
  std::erase_if(resolved.spec.params,
                [](const auto& param) { return is_harness_key(param.first); });
  if (!resolved.enabled()) {
    return resolved;
  }
  if (const std::optional<std::string> problem = chosen.problem();
      problem && !resolved.may_be_left_out()) {
    throw Error(ErrorKind::unavailable,
                fmt::format("{}: {} (back end {}) cannot run here: {}", entry.origin.place,
                            entry.stage, chosen.name, *problem));
  }
  resolved.fallback = fallback_warning(entry, backends);
  return resolved;
}

}  // namespace funnel
