#include "experiment/doctor/plugin_probe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "planning/plan/plan.hpp"

namespace funnel::doctor {

namespace {

// Starting CUDA on a host with many cards takes tens of seconds.
constexpr double kPatienceSeconds = 60;

// The last one, since a plugin tries each version of CUDA until one works.
std::string last_file_named(const std::vector<std::string>& files, const std::string& start) {
  std::filesystem::path found;
  for (const std::filesystem::path file : files) {
    found = file.filename().string().starts_with(start) ? file : found;
  }
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(found, error);
  return error ? found : real;
}

// Without the advice about a config, which doctor does not have.
std::string cause_alone(const std::string& message) {
  return message.substr(0, message.find(". If it is only slow"));
}

}  // namespace

std::string Probed::fact(const std::string& key) const {
  const auto found = facts.find(key);
  return found == facts.end() ? "" : found->second;
}

std::string Probed::version() const {
  const std::vector<std::string> words = split(fact(FUNNEL_FACT_LIBRARY), ' ');
  return words.size() > 1 ? words[1] : "";
}

PluginProbe::PluginProbe(const std::vector<std::filesystem::path>& plugin_folders,
                         const Machine& machine)
    : supervisor_(kPatienceSeconds),
      catalog_(plugin_folders, supervisor_),
      environment_{.usable_cores = machine.usable_cores,
                   .available_bytes = machine.available_bytes} {}

Probed PluginProbe::ask(const std::string& stage, const std::string& backend,
                        const std::string& library) {
  if (std::ranges::count(catalog_.stages(), stage) == 0 ||
      std::ranges::count(catalog_.backend_names(stage), backend) == 0) {
    return {.unavailable = fmt::format("the plugin {}.{}.so is not installed", stage, backend)};
  }
  Probed probed{.installed = true};
  if (const std::optional<std::string> problem = catalog_.backend(stage, backend).problem()) {
    probed.unavailable = cause_alone(*problem);
  }
  try {
    probed.path = last_file_named(supervisor_.loaded_files(), library);
    if (!probed.unavailable) {
      probed.facts = set_up(stage, backend);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) {
      throw;
    }
    probed.failure = stage + ": " + cause_alone(error.what());
  }
  return probed;
}

Facts PluginProbe::set_up(const std::string& stage, const std::string& backend) {
  const Config config =
      parse_config(fmt::format(R"({{"pipeline": [{{"stage": "{}", "backend": "{}"}}],
                      "sweep": {{"batch_size": 1, "threads": 1, "image_size": 8}},
                      "measure": {{"timeout_seconds": {}}}}})",
                               stage, backend, kPatienceSeconds),
                   "doctor", "/");
  const PlannedPoint point = make_plan(config, environment_, supervisor_, catalog_).points.front();
  if (point.failure) {
    throw Error(*point.failure);
  }
  return supervisor_.set_up(point.spec.stages.front(), point.spec.environment);
}

}  // namespace funnel::doctor
