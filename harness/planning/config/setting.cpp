#include "planning/config/setting.hpp"

#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace funnel {

namespace fs = std::filesystem;

namespace {

std::string did_you_mean_path(const fs::path& missing) {
  constexpr std::size_t kMostCompared = 2000;
  const fs::path named = missing.has_filename() ? missing : missing.parent_path();
  std::vector<std::string> neighbours;
  std::error_code error;
  for (fs::directory_iterator entry(named.parent_path(), error);
       entry != fs::directory_iterator() && neighbours.size() < kMostCompared;
       entry.increment(error)) {
    neighbours.push_back(entry->path().filename().string());
  }
  return did_you_mean(named.filename().string(), neighbours);
}

}  // namespace

Value Setting::as(const ParamSpec& spec, const fs::path& config_dir) const {
  Value value;
  try {
    value = from_command_line ? parsed_value(spec, text) : checked_value(spec, Json::parse(text));
  } catch (const Error& error) {
    reject(error.what());
  }
  if (spec.type != FUNNEL_PARAM_PATH) {
    return value;
  }
  if (std::get<std::string>(value).empty()) {
    reject(spec.name + " must be a path, not empty.");
  }
  return absolute_from(from_command_line ? fs::current_path() : config_dir,
                       std::get<std::string>(value))
      .string();
}

void Setting::reject(const std::string& cause) const { funnel::reject(place + ": " + cause); }

ParamSpec typed_spec(std::string name, std::uint32_t type) {
  return {.name = std::move(name), .type = type};
}

ParamSpec ranged_spec(std::string name, std::uint32_t type, double min, double max) {
  return {.name = std::move(name),
          .type = type,
          .min = min,
          .max = max,
          .flags = FUNNEL_PARAM_HAS_RANGE};
}

fs::path existing_path(const Setting& setting, const fs::path& config_dir) {
  auto path = std::get<std::string>(setting.as(typed_spec("path", FUNNEL_PARAM_PATH), config_dir));
  if (std::error_code error; !fs::exists(path, error)) {
    setting.reject(error ? "cannot open " + path + ": " + error.message() + "."
                         : path + " does not exist." + did_you_mean_path(path));
  }
  return path;
}

}  // namespace funnel
