#include "experiment/compare/differences.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/compare/script_changes.hpp"
#include "experiment/compare/settings.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

// What the stages of all points say, each thing once.
template <typename Says>
std::string said_by_stages(const Result& result, const Says& says) {
  std::set<std::string> all;
  for (const PointResult& point : result.points) {
    for (std::size_t index = 0; point.analysis && index < point.analysis->stages.size(); ++index) {
      all.insert(says(point.analysis->stages[index]));
    }
  }
  all.erase("");
  return join({all.begin(), all.end()}, ", ");
}

std::string cores_text(const Machine& machine) {
  if (machine.usable_cores == 0) {
    return machine.host_cpus > 0 ? std::to_string(machine.host_cpus) : "";
  }
  const bool shared = machine.physical_cores > 0 && machine.physical_cores < machine.affinity_cpus;
  return fmt::format("{:g}{}", machine.usable_cores,
                     shared && machine.usable_cores == machine.affinity_cpus
                         ? fmt::format(" ({} physical)", machine.physical_cores)
                         : "");
}

bool has_measured(const Result& result) {
  return std::ranges::any_of(result.points,
                             [](const PointResult& point) { return point.analysis.has_value(); });
}

std::string gpu_text(const Result& result) {
  const std::string names = said_by_stages(result, [](const StageCost& stage) -> std::string {
    if (stage.record.resource != FUNNEL_RESOURCE_GPU) {
      return "";
    }
    const std::string device = stage.record.fact(FUNNEL_FACT_DEVICE);
    return stage.record.emulated ? "emulated" : (device.empty() ? "unnamed" : device);
  });
  return names.empty() && has_measured(result) && !result.plain_benchmarks ? "none used" : names;
}

std::string dataset_identity(const Result& result) {
  const std::optional<DatasetInfo>& info = result.dataset.info;
  if (!info) {
    return "generated input";
  }
  return counted(static_cast<double>(info->items),
                 result.dataset.synthetic ? dataset_item(result) : "item") +
         (info->fingerprint.empty() ? "" : " with fingerprint " + info->fingerprint);
}

std::string cache_modes(const Result& result) {
  return said_by_stages(result, [](const StageCost& stage) { return stage.cache_observed; });
}

std::string emulated_stages(const Result& result) {
  return said_by_stages(result, [](const StageCost& stage) {
    return stage.record.emulated ? stage.record.name : "";
  });
}

std::vector<std::string> setting_differences(const PipelineSettings& one,
                                             const PipelineSettings& other) {
  std::vector<std::string> found;
  for (const auto& [key, value] : one.fixed) {
    const auto same = other.fixed.find(key);
    if (same != other.fixed.end() && to_text(same->second) != to_text(value)) {
      found.push_back(
          fmt::format("{} is {} against {}", key, to_text(value), to_text(same->second)));
    }
  }
  return found;
}

std::optional<double> progressive_share(const Result& result) {
  const std::optional<DatasetInfo>& info = result.dataset.info;
  return info && info->profile ? std::optional(info->profile->sample.progressive_share())
                               : std::nullopt;
}

std::string counted_items(const Result& result) {
  return said_by_stages(result,
                        [](const StageCost& stage) { return stage.record.fact(FUNNEL_FACT_ITEM); });
}

// "auto" becomes one thing on one card, and another on the next.
std::string precisions(const Result& result) {
  return said_by_stages(result,
                        [](const StageCost& stage) { return stage.record.fact("precision"); });
}

}  // namespace

std::vector<Trait> traits_of(const Result& result) {
  const Machine& machine = result.machine;
  const auto fact = [&result](const char* key) {
    return said_by_stages(result, [key](const StageCost& stage) { return stage.record.fact(key); });
  };
  std::vector<Trait> traits{
      {"instance", machine.instance_type},
      {"ranks", result.ranks.empty() ? "" : ranks_text(result)},
      {"cores", cores_text(machine)},
      {"CPU", machine.cpu_model},
      {"memory",
       machine.memory_bytes > 0 ? bytes_text(static_cast<double>(machine.memory_bytes)) : ""},
      {"GPU", gpu_text(result)},
      {"GPU driver", fact("driver")},
      {"disk", result.dataset.storage ? result.dataset.storage->text() : ""},
      {"libraries", fact(FUNNEL_FACT_LIBRARY)},
      {"kernel", machine.kernel},
      {"Funnel", result.version + (result.compiler.empty() ? "" : ", " + result.compiler)}};
  std::erase_if(traits, [](const Trait& trait) { return trait.value.empty(); });
  return traits;
}

std::vector<DifferingTrait> differing_traits(std::span<const Side> sides) {
  std::vector<DifferingTrait> all;
  for (std::size_t index = 0; index < sides.size(); ++index) {
    for (const Trait& trait : traits_of(sides[index].first())) {
      auto known = std::ranges::find(all, trait.name, &DifferingTrait::name);
      if (known == all.end()) {
        known = all.insert(known,
                           {trait.name, std::vector<std::string>(sides.size(), trait.if_absent())});
      }
      known->values[index] = trait.value;
    }
  }
  std::erase_if(all, [](const DifferingTrait& trait) {
    return std::ranges::adjacent_find(trait.values, std::not_equal_to{}) == trait.values.end();
  });
  return all;
}

bool is_same_machine(const Result& one, const Result& other) {
  const Machine& first = one.machine;
  const Machine& second = other.machine;
  // Instances made from one image share a host name, so that decides only without a boot id.
  const bool same_host = first.boot_id.empty() || second.boot_id.empty()
                             ? !first.hostname.empty() && first.hostname == second.hostname
                             : first.boot_id == second.boot_id;
  return same_host && is_same_kind(one, other);
}

bool is_same_kind(const Result& one, const Result& other) {
  return one.machine.cpu_model == other.machine.cpu_model &&
         one.machine.instance_type == other.machine.instance_type &&
         one.ranks.size() == other.ranks.size() &&
         one.machine.usable_cores == other.machine.usable_cores && one.compiler == other.compiler;
}

bool is_disturbance(const Warning& warning) {
  return warning.id == "busy_machine" || warning.id == "cpu_throttled" ||
         warning.id == "gpu_shared" || warning.id == "gpu_throttled";
}

std::vector<Warning> work_differences(const Result& one, const std::string& one_name,
                                      const Result& other, const std::string& other_name) {
  // With the one of which it holds named first.
  const auto contrast = [&](const char* id, bool holds_of_one, const char* what, const char* end) {
    return Warning{
        id, fmt::format("{} is {} and {} is not{}.", holds_of_one ? one_name : other_name, what,
                        holds_of_one ? other_name : one_name, end)};
  };
  if (one.plain_benchmarks != other.plain_benchmarks) {
    return {contrast("kind_differs", one.plain_benchmarks, "a plain Google Benchmark file",
                     ", so no point matches")};
  }
  std::vector<Warning> found;
  if (!has_measured(one) || !has_measured(other)) {
    return found;
  }
  const auto note = [&](const char* id, const char* what, const std::string& first,
                        const std::string& second) {
    if (first != second) {
      found.push_back(
          {id, fmt::format("{}: {} in {}, and {} in {}.", what, first.empty() ? "none" : first,
                           one_name, second.empty() ? "none" : second, other_name)});
    }
  };
  note("emulation_differs", "An emulated GPU says nothing about a real one. Emulated stages",
       emulated_stages(one), emulated_stages(other));
  if ((one.method == kScriptMethod) != (other.method == kScriptMethod)) {
    found.push_back(
        contrast("pipeline_differs", one.method == kScriptMethod, "of a script of your own,", ""));
    return found;
  }
  if (one.method == kScriptMethod) {
    // What an edit may change is no other work, and script_changes() tells it.
    if (!is_same_script(one, other)) {
      note("pipeline_differs", "The scripts differ", script_of(one), script_of(other));
    }
    note("pipeline_differs", "The rates count different things", counted_items(one),
         counted_items(other));
    return found;
  }
  note("method_differs",
       "They were measured by different methods, and short slices can be far off with many "
       "threads or with rare slow items. Measure the older one again. The methods",
       one.method, other.method);
  note("dataset_differs", "The datasets differ", dataset_identity(one), dataset_identity(other));
  if (const auto first = progressive_share(one), second = progressive_share(other);
      first && second && std::abs(*first - *second) >= kNotableProgressiveShare) {
    note("progressive_jpegs", "Progressive JPEGs are slower to decode, and their share differs",
         percent_text(*first), percent_text(*second));
  }
  note("cache_differs", "The cache modes differ", cache_modes(one), cache_modes(other));
  const PipelineSettings first = settings_of(one);
  const PipelineSettings second = settings_of(other);
  note("pipeline_differs", "The pipelines differ", join(first.entries, " → "),
       join(second.entries, " → "));
  if (const std::vector<std::string> settings = setting_differences(first, second);
      !settings.empty()) {
    found.push_back({"pipeline_differs", fmt::format("The pipelines of {} and {} differ: {}.",
                                                     one_name, other_name, join(settings, "; "))});
  }
  if (!precisions(one).empty() && !precisions(other).empty()) {
    note("pipeline_differs", "The models' precisions differ", precisions(one), precisions(other));
  }
  return found;
}

}  // namespace funnel
