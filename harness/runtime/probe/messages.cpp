#include "runtime/probe/messages.hpp"

#include <utility>

#include "base/json.hpp"

namespace funnel {

namespace {

// A job may run for days, so each table stops taking new keys at some size.
constexpr std::size_t kMostLoaders = 1024;
constexpr std::size_t kMostStacks = 5000;
constexpr std::size_t kMostFields = 256;
constexpr std::size_t kMostPeriods = 512;
constexpr std::size_t kMostSpans = 100'000;

template <typename Key>
void add_within(std::map<Key, double>& table, std::size_t most, const Key& key, double amount) {
  if (table.size() < most || table.contains(key)) {
    table[key] += amount;
  }
}

// Null if the key is empty, or there are too many loaders.
LoaderProfile* loader_named(const std::string& key, ScriptProfile& profile) {
  const bool fits = profile.loaders.size() < kMostLoaders || profile.loaders.contains(key);
  return key.empty() || !fits ? nullptr : &profile.loaders[key];
}

void add_descriptions(const Json& descriptions, ScriptProfile& profile) {
  for (const auto& [key, given] : descriptions.get_ref<const Json::object_t&>()) {
    if (LoaderProfile* loader = loader_named(key, profile)) {
      given.at("rank").get_to(loader->rank);
      given.at("line").get_to(loader->line);
      given.at("gradients").get_to(loader->gradients);
      given.at("dataset").get_to(loader->dataset);
      given.at("iterable").get_to(loader->iterable);
      given.at("workers").get_to(loader->workers);
      given.at("persistent").get_to(loader->persistent);
    }
  }
}

void start_report(ScriptProfile& profile) {
  if (profile.reports++ % profile.reports_per_period != 0) {
    return;
  }
  if (profile.periods.size() == kMostPeriods) {
    const auto shorter =
        std::exchange(profile.periods, decltype(profile.periods)(kMostPeriods / 2));
    for (std::size_t index = 0; index < kMostPeriods; ++index) {
      for (const auto& [key, totals] : shorter[index]) {
        for (const auto& [name, amount] : totals) {
          profile.periods[index / 2][key][name] += amount;
        }
      }
    }
    profile.reports_per_period *= 2;
  }
  profile.periods.emplace_back();
}

// [loader, name, amount]
void add_count(const Json& count, const Json& worker, ScriptProfile& profile) {
  constexpr std::string_view kField = "bytes ";
  LoaderProfile* loader = loader_named(count.at(0), profile);
  const std::string name = count.at(1);
  const double amount = count.at(2);
  if (loader == nullptr) {
    return;
  }
  if (name.starts_with(kField)) {
    add_within(loader->field_bytes, kMostFields, name.substr(kField.size()), amount);
    return;
  }
  loader->totals[name] += amount;
  if (worker.is_null()) {
    profile.periods.back()[count.at(0)][name] += amount;
  } else if (name == "fetches") {
    loader->worker_profiles[worker].batches += amount;
  }
}

// [loader, phase, [frames, inside, state], seconds]
void add_sample(const Json& sample, ScriptProfile& profile) {
  const Json& given = sample.at(2);
  SampledStack stack{
      .phase = sample.at(1), .inside = given.at(1), .state = given.at(2).get<std::string>()[0]};
  for (const Json& frame : given.at(0)) {
    stack.frames.push_back({frame.at(0), frame.at(1), frame.at(2)});
  }
  LoaderProfile* loader = loader_named(sample.at(0), profile);
  if (!stack.frames.empty()) {
    add_within(loader != nullptr ? loader->stacks : profile.outside_loops, kMostStacks, stack,
               sample.at(3));
  }
}

// What was timed before the end of the warm-up goes. What describes the batches stays.
void restart_rank(int rank, ScriptProfile& profile) {
  for (auto& [key, loader] : profile.loaders) {
    if (loader.rank != rank) {
      continue;
    }
    std::erase_if(loader.totals, [](const auto& total) {
      return !total.first.starts_with("index") && total.first != "sized_batches";
    });
    loader.stacks.clear();
    for (auto& period : profile.periods) {
      period.erase(key);
    }
  }
}

}  // namespace

void add_probe_message(std::string_view message, ScriptProfile& profile) try {
  const Json json = Json::parse(message);
  profile.has_reported = true;
  for (const Json& sample : json.at("samples")) {
    add_sample(sample, profile);
  }
  for (const Json& span : json.value("spans", Json::array())) {
    profile.spans.push_back({json.at("pid"), json.at("worker").get<std::optional<int>>(),
                             span.at(0), span.at(1), span.at(2), span.at(3)});
    if (profile.spans.size() > kMostSpans) {
      profile.spans.pop_front();
    }
  }
  // Further samples come in messages that have nothing else.
  if (!json.contains("counts")) {
    return;
  }
  add_descriptions(json.at("loaders"), profile);
  if (json.at("worker").is_null() && !json.at("counts").empty()) {
    start_report(profile);
  }
  for (const Json& count : json.at("counts")) {
    add_count(count, json.at("worker"), profile);
  }
  if (const Json rank = json.value("restart", Json()); !rank.is_null()) {
    restart_rank(rank, profile);
  }
  for (const Json& problem : json.at("problems")) {
    profile.problems.insert(problem.get<std::string>());
  }
  const Json& memory = json.at("memory");
  if (LoaderProfile* loader = memory.is_null() ? nullptr : loader_named(memory.at(0), profile)) {
    WorkerProfile& worker = loader->worker_profiles[json.at("worker")];
    worker.first_private_bytes = memory.at(1);
    worker.private_bytes = memory.at(2);
  }
} catch (const Json::exception&) {
  profile.problems.insert("bad_message");
}

}  // namespace funnel
