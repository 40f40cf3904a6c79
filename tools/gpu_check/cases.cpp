#include "gpu_check/cases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json_document.hpp"
#include "base/text.hpp"

namespace funnel::gpu_check {

namespace {

namespace fs = std::filesystem;

Document read_document(const fs::path& file) {
  constexpr std::size_t kMostBytes = 1 << 20;
  const std::optional<std::string> content = read_file(file, kMostBytes);
  if (!content) {
    reject(fmt::format("cannot read {}: {}", file.string(), errno_text()));
  }
  return {*content, file.string()};
}

class Reader {
 public:
  Reader(const fs::path& file, fs::path configs_folder)
      : document_(read_document(file)), configs_folder_(std::move(configs_folder)) {
    require_keys(document_.root(), "",
                 {"self_checks", "overlaps", "comparisons", "configs", "watched", "jobs"});
  }

  // stages is the length that each pipeline must have, or 0 for any.
  [[nodiscard]] std::vector<Case> section(const std::string& name, std::size_t stages) const {
    std::vector<Case> cases;
    if (!document_.root().contains(name)) {
      return cases;
    }
    const Json& given = document_.root().at(name);
    require_keys(given, name, {"max_seconds", "cases"});
    const Json seconds = given.value("max_seconds", Json());
    require(seconds.is_number() && given.value("cases", Json()).is_array(), name,
            "needs max_seconds, a number, and cases, a list.");
    std::size_t index = 0;
    for (const Json& entry : given.at("cases")) {
      const std::string path = element_path(member_path(name, "cases"), index++);
      Case one = read_case(entry, path);
      require(stages == 0 || one.config.at("pipeline").size() == stages, path,
              "needs a pipeline of " + counted(static_cast<double>(stages), "stage") + ".");
      one.config.merge_patch({{"measure", {{"max_seconds", seconds}}}});
      cases.push_back(one);
    }
    return cases;
  }

  [[nodiscard]] Jobs jobs() const {
    if (!document_.root().contains("jobs")) {
      return {};
    }
    const Json& given = document_.root().at("jobs");
    require_keys(given, "jobs", {"max_seconds", "checks"});
    const Json names = given.value("checks", Json());
    require(given.value("max_seconds", Json()).is_number() && names.is_array() &&
                std::ranges::all_of(names,
                                    [](const Json& name) {
                                      return name.is_string() &&
                                             std::ranges::count(kJobNames,
                                                                name.get<std::string>()) > 0;
                                    }),
            "jobs",
            "needs max_seconds, a number, and checks, a list of " +
                listed({kJobNames.begin(), kJobNames.end()}, "or") + ".");
    return {names, given.at("max_seconds")};
  }

 private:
  void require(bool holds, const std::string& path, const std::string& complaint) const {
    if (!holds) {
      reject(fmt::format("{}: {} {}", document_.place(path), path.empty() ? "the file" : path,
                         complaint));
    }
  }

  void require_keys(const Json& object, const std::string& path,
                    const std::vector<std::string>& known) const {
    require(object.is_object(), path, "must be an object.");
    for (const auto& member : object.items()) {
      require(std::ranges::count(known, member.key()) > 0, member_path(path, member.key()),
              "is unknown." + suggest(member.key(), known));
    }
  }

  [[nodiscard]] Case read_case(const Json& entry, const std::string& path) const {
    require_keys(entry, path, {"name", "config", "dataset", "pipeline", "sweep"});
    const Json file = entry.value("config", Json());
    const Json name = entry.value("name", file);
    require(name.is_string(), path, "needs a name, or the name of a config.");
    Json config = file.is_string() ? read_document(configs_folder_ / file.get<std::string>()).root()
                                   : Json::object();
    Json changes = entry;
    changes.erase("name");
    changes.erase("config");
    config.merge_patch(changes);
    const Json pipeline = config.value("pipeline", Json());
    require(pipeline.is_array() && !pipeline.empty() &&
                std::ranges::all_of(pipeline, [](const Json& stage) { return stage.is_object(); }),
            path, "needs a pipeline: a list of stages.");
    require(config.emplace("sweep", Json::object()).first->is_object(), member_path(path, "sweep"),
            "must be an object.");
    return {name.get<std::string>(), config};
  }

  Document document_;
  fs::path configs_folder_;
};

bool drop_from_axis(Json& values) {
  Json kept = Json::array();
  for (const Json& value : values) {
    if (value != "tf32" && value != "bf16") {
      kept.push_back(value);
    }
  }
  if (kept.empty() || kept.size() == values.size()) {
    return false;
  }
  values = kept;
  return true;
}

}  // namespace

Cases load_cases(const fs::path& file, const fs::path& configs_folder) {
  const Reader reader(file, configs_folder);
  Cases cases;
  cases.self_checks = reader.section("self_checks", 0);
  cases.overlaps = reader.section("overlaps", 2);
  cases.comparisons = reader.section("comparisons", 1);
  cases.configs = reader.section("configs", 0);
  cases.watched = reader.section("watched", 0);
  cases.jobs = reader.jobs();
  if (cases.jobs.names.empty() && cases.self_checks.empty() && cases.overlaps.empty() &&
      cases.comparisons.empty() && cases.configs.empty() && cases.watched.empty()) {
    reject(file.string() + " has no cases.");
  }
  return cases;
}

bool drop_newer_precisions(Cases& cases) {
  bool dropped = false;
  for (auto* section : {&cases.self_checks, &cases.overlaps, &cases.comparisons, &cases.configs}) {
    for (Case& one : *section) {
      for (const auto& axis : one.config.at("sweep").items()) {
        if (axis.key().ends_with(".precision") && drop_from_axis(axis.value())) {
          dropped = true;
        }
      }
    }
  }
  return dropped;
}

}  // namespace funnel::gpu_check
