#include "results/file/resumption.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/json.hpp"
#include "base/text.hpp"
#include "funnel/plugin.h"
#include "remote/run_state.hpp"
#include "results/file/field.hpp"
#include "results/result/warnings.hpp"

namespace funnel {

namespace {

class Changes {
 public:
  void note(const std::string& what, const std::string& before, const std::string& now) {
    if (before != now) {
      all_.push_back(fmt::format("{} was {}, and is now {}", what, before.empty() ? "none" : before,
                                 now.empty() ? "none" : now));
    }
  }

  [[nodiscard]] std::string text(const std::string& subject) {
    constexpr std::size_t kMostNamed = 3;
    if (all_.size() > kMostNamed) {
      all_.resize(kMostNamed + 1);
      all_.back() = "and more";
    }
    return all_.empty() ? "" : fmt::format("the {} has changed: {}", subject, join(all_, "; "));
  }

 private:
  std::vector<std::string> all_;
};

// Each setting's JSON, by the name that a user knows it by.
std::map<std::string, std::string> named_settings(const std::string& config) {
  const Json json = Json::parse(config);
  std::map<std::string, std::string> settings;
  const auto add_members = [&settings](const std::string& prefix, const Json& object) {
    for (const auto& [key, value] : object.items()) {
      settings[prefix + key] = dump(value);
    }
  };
  for (const auto& [key, value] : json.items()) {
    if (key == "pipeline" && value.is_array()) {
      for (const Json& entry : value) {
        const std::string name = to_text(Field(entry, "the stored pipeline")["name"].value());
        settings[key] += (settings[key].empty() ? "" : " → ") + name;
        add_members(name + ".", entry);
      }
    } else if (value.is_object()) {
      add_members(key + ".", value);
    } else {
      settings[key] = dump(value);
    }
  }
  // The dataset is known by its content, wherever it lies. The other two change no figure.
  for (const char* key : {"dataset.path", "name", "measure.timeout_seconds"}) {
    settings.erase(key);
  }
  std::erase_if(settings, [](const auto& setting) { return remote::names_a_cap(setting.first); });
  return settings;
}

std::string change_of_config(const Result& stored, const Result& planned) {
  std::map<std::string, std::string> before = named_settings(stored.config);
  std::map<std::string, std::string> now = named_settings(planned.config);
  Changes changes;
  changes.note("--repeat", std::to_string(stored.repeat), std::to_string(planned.repeat));
  changes.note("the pipeline", before["pipeline"], now["pipeline"]);
  if (before["pipeline"] == now["pipeline"]) {
    std::map<std::string, std::string> either = before;
    either.insert(now.begin(), now.end());
    for (const auto& [key, value] : either) {
      changes.note(key, before[key], now[key]);
    }
  }
  return changes.text("config");
}

void note_machine(const Machine& before, const Machine& now, const std::string& whose,
                  Changes& changes) {
  // A new container on the same running machine has a new name.
  if (before.boot_id.empty() || before.boot_id != now.boot_id) {
    changes.note(whose + " host", before.hostname, now.hostname);
  }
  changes.note(whose + " instance type", before.instance_type, now.instance_type);
  changes.note(whose + " CPU", before.cpu_model, now.cpu_model);
  changes.note(whose + " kernel", before.kernel, now.kernel);
  changes.note(whose + " number of usable cores", fmt::format("{:g}", before.usable_cores),
               fmt::format("{:g}", now.usable_cores));
  // The kernel keeps a little more or less for itself at each boot.
  const auto gigabytes = [](const Machine& one) {
    return static_cast<double>(one.memory_bytes) / 1e9;
  };
  if (std::abs(gigabytes(before) - gigabytes(now)) > 0.02 * gigabytes(now)) {
    changes.note(whose + " memory", fmt::format("{:.3g} GB", gigabytes(before)),
                 fmt::format("{:.3g} GB", gigabytes(now)));
  }
}

std::string change_of_machine(const Result& stored, const Result& planned) {
  Changes changes;
  changes.note("Funnel", stored.version + " by " + stored.compiler,
               planned.version + " by " + planned.compiler);
  changes.note("Funnel's method", stored.method, planned.method);
  if (stored.ranks.size() != planned.ranks.size()) {
    const auto ranks = [](const Result& result) {
      return result.ranks.empty() ? "" : std::to_string(result.ranks.size());
    };
    changes.note("the number of ranks", ranks(stored), ranks(planned));
    return changes.text("machine");
  }
  note_machine(stored.machine, planned.machine, "the", changes);
  for (std::size_t rank = 1; rank < stored.ranks.size(); ++rank) {
    note_machine(stored.ranks[rank].machine, planned.ranks[rank].machine,
                 fmt::format("rank {}'s", rank), changes);
  }
  if (stored.dataset.storage && planned.dataset.storage) {
    changes.note("the dataset's storage", stored.dataset.storage->text(),
                 planned.dataset.storage->text());
  }
  return changes.text("machine");
}

// A rate alone is enough for compare, but the summary of a run explains each point.
bool has_lost_its_limits(const PointResult& point) {
  return point.analysis && !(point.analysis->is_explained() &&
                             std::ranges::all_of(point.analysis->ranks, &Analysis::is_explained));
}

}  // namespace

std::string change_of_set_up(const Result& stored, const Result& planned) {
  if (std::ranges::any_of(stored.points, has_lost_its_limits)) {
    return "a measured point lacks its limits or its bottleneck";
  }
  // The default config follows the cores, so the machine is the first to suspect.
  const std::string machine = change_of_machine(stored, planned);
  return machine.empty() ? change_of_config(stored, planned) : machine;
}

std::string change_of_work(const Result& stored, const PointResult& point,
                           const Measurement& again) {
  const DatasetInfo before = stored.dataset.info.value_or(DatasetInfo{});
  const DatasetInfo now = again.dataset.value_or(DatasetInfo{});
  Changes changes;
  changes.note("its number of items", std::to_string(before.items), std::to_string(now.items));
  if (before.items == now.items) {
    changes.note("its fingerprint", before.fingerprint, now.fingerprint);
  }
  if (std::string dataset = changes.text("dataset"); !dataset.empty()) {
    return dataset;
  }
  const Analysis& analysis = *point.analysis;
  for (const StageCost& stage :
       (analysis.ranks.empty() ? analysis : analysis.ranks.front()).stages) {
    const auto same = std::ranges::find(again.stages, stage.record.name, &StageRecord::name);
    // All that a result without digests knows of its code.
    if (same != again.stages.end() &&
        stage.record.fact("source_sha256") != same->fact("source_sha256")) {
      return fmt::format("the stage {} is not what was measured: its Python file has changed",
                         same->name);
    }
    for (const char* fact : {FUNNEL_FACT_DEVICE, FUNNEL_FACT_LIBRARY, "driver", "cache"}) {
      if (same != again.stages.end()) {
        changes.note(fmt::format("{}'s {}", same->name, fact), stage.record.fact(fact),
                     same->fact(fact));
      }
    }
  }
  return changes.text("machine");
}

void carry_over(Result stored, Result& planned) {
  planned.points = std::move(stored.points);
  planned.context = stored.context;
  if (stored.dataset.path) {
    stored.dataset.path = planned.dataset.path;
  }
  planned.dataset = std::move(stored.dataset);
  // Close points that were never measured together will be now.
  const bool has_heats = std::ranges::any_of(
      planned.points, [](const PointResult& point) { return !point.interleaved_with.empty(); });
  for (const Warning& warning : stored.run_warnings) {
    if (warning.id != kBudgetShort && warning.id != "rank_lost" && warning.id != kEndedEarly &&
        (warning.id != "best_unconfirmed" || has_heats)) {
      warn_once(planned, warning);
    }
  }
}

}  // namespace funnel
