#include "planning/config/config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json_document.hpp"
#include "base/text.hpp"
#include "planning/config/limits.hpp"

namespace funnel {

namespace {

namespace fs = std::filesystem;

// A value in the document. A member that is null counts as left out.
struct Node {
  const Document* document;
  const Json* json;
  std::string path;
  std::string key;

  [[nodiscard]] Setting setting() const {
    return {dump(*json), false, document->place(path) + (path.empty() ? "" : ": " + path)};
  }
  [[noreturn]] void reject(const std::string& cause) const { setting().reject(cause); }

  [[nodiscard]] std::vector<Node> members() const {
    if (!json->is_object()) {
      reject(fmt::format("expected an object in {{ }}, not {}.",
                         json->is_array() ? "a list" : dump(*json)));
    }
    std::vector<Node> nodes;
    for (const auto& [name, value] : json->items()) {
      if (!value.is_null()) {
        nodes.push_back({document, &value, member_path(path, name), name});
      }
    }
    return nodes;
  }

  [[nodiscard]] std::map<std::string, Node> members(const std::vector<std::string>& known) const {
    std::map<std::string, Node> nodes;
    for (const Node& member : members()) {
      if (std::ranges::count(known, member.key) == 0) {
        member.reject(fmt::format("unknown key \"{}\".{}", member.key, suggest(member.key, known)));
      }
      nodes.emplace(member.key, member);
    }
    return nodes;
  }

  // A single value counts as a list of one.
  [[nodiscard]] std::vector<Node> elements() const {
    if (!json->is_array()) {
      return {*this};
    }
    std::vector<Node> nodes;
    for (const Json& element : *json) {
      nodes.push_back({document, &element, element_path(path, nodes.size()), key});
    }
    return nodes;
  }

  [[nodiscard]] std::string text() const {
    return std::get<std::string>(setting().as(typed_spec(key, FUNNEL_PARAM_STRING)));
  }
};

template <typename Number>
void read_number(const std::map<std::string, Node>& members, const std::string& key, double min,
                 double max, Number& target) {
  constexpr bool kWhole = std::is_integral_v<Number>;
  if (const auto found = members.find(key); found != members.end()) {
    const Value value = found->second.setting().as(
        ranged_spec(key, kWhole ? FUNNEL_PARAM_INT : FUNNEL_PARAM_FLOAT, min, max));
    target = static_cast<Number>(std::get<std::conditional_t<kWhole, std::int64_t, double>>(value));
  }
}

constexpr double kLargestSeed = 1e15;

void read_dataset(const Node& node, Config& config) {
  if (node.json->is_string()) {
    config.dataset_path = node.setting();
    return;
  }
  const auto members = node.members({"path", "synthetic"});
  if (members.size() != 1) {
    node.reject("give either \"path\" or \"synthetic\".");
  }
  if (members.contains("path")) {
    config.dataset_path = members.at("path").setting();
    return;
  }
  const auto sizes =
      members.at("synthetic").members({"count", "width", "height", "seed", "seconds"});
  SyntheticSpec& synthetic = config.synthetic.emplace();
  read_number(sizes, "count", 1, 1e7, synthetic.count);
  read_number(sizes, "width", 1, kMaxImageSize, synthetic.width);
  read_number(sizes, "height", 1, kMaxImageSize, synthetic.height);
  read_number(sizes, "seconds", 1, 3600, synthetic.seconds);
  read_number(sizes, "seed", 0, kLargestSeed, synthetic.seed);
}

MeasureSettings read_measure(const Node& node) {
  const auto members =
      node.members({"max_seconds", "extend", "timeout_seconds", "precision_percent", "seed"});
  MeasureSettings measure;
  if (const auto seconds = members.find("max_seconds"); seconds != members.end()) {
    fix_time(seconds->second.setting(), measure);
  }
  if (const auto extend = members.find("extend"); extend != members.end()) {
    measure.extend =
        std::get<bool>(extend->second.setting().as(typed_spec("extend", FUNNEL_PARAM_BOOL)));
  }
  read_number(members, "timeout_seconds", 0.1, kMaxSeconds, measure.timeout_seconds);
  read_number(members, "precision_percent", 0, 100, measure.precision_percent);
  read_number(members, "seed", 0, kLargestSeed, measure.seed);
  return measure;
}

Entry read_entry(const Node& node, const std::vector<Entry>& earlier) {
  Entry entry;
  Setting named_at;
  std::vector<std::string> keys;
  for (const Node& member : node.members()) {
    if (member.key == "stage") {
      entry.stage = member.text();
      entry.origin = {member.setting().text, false, node.setting().place};
    } else if (member.key == "name") {
      entry.name = member.text();
      named_at = member.setting();
    } else {
      entry.settings[member.key] = member.setting();
      keys.push_back(member.key);
    }
  }
  if (entry.stage.empty()) {
    for (const std::string& key : keys) {
      if (const std::string hint = did_you_mean(key, {"stage"}); !hint.empty()) {
        entry.settings[key].reject(fmt::format("unknown key \"{}\".{}", key, hint));
      }
    }
    node.reject("this entry needs a \"stage\". \"funnel stages\" lists them.");
  }
  constexpr std::size_t kLongestName = 64;
  if (named_at.place.empty()) {
    entry.name = entry.stage;
    named_at = entry.origin;
  } else if (!is_identifier(entry.name) || entry.name.size() > kLongestName) {
    named_at.reject("a name is a lower-case letter, then up to 63 of a-z, 0-9 and _.");
  }
  if (entry.name == kCollate) {
    named_at.reject("\"collate\" is Funnel's own step: it gathers batches without being listed.");
  }
  if (std::ranges::count(earlier, entry.name, &Entry::name) > 0) {
    named_at.reject(
        fmt::format("two stages are named \"{}\". Give one a \"name\" of its own.", entry.name));
  }
  return entry;
}

std::vector<Entry> read_pipeline(const Node& node) {
  const std::vector<Node> elements = node.elements();
  if (elements.empty() || elements.size() > kMaxStages) {
    node.reject(fmt::format("a pipeline has from 1 to {} stages.", kMaxStages));
  }
  std::vector<Entry> entries;
  entries.reserve(elements.size());
  for (const Node& element : elements) {
    entries.push_back(read_entry(element, entries));
  }
  return entries;
}

std::vector<Axis> read_sweep(const Node& node) {
  std::vector<Axis> axes;
  for (const Node& member : node.members()) {
    Axis& axis = axes.emplace_back(Axis{.key = member.key, .place = member.setting().place});
    for (const Node& value : member.elements()) {
      axis.values.push_back(value.setting());
    }
    if (axis.values.empty()) {
      member.reject("the list is empty. Give at least one value.");
    }
  }
  return axes;
}

}  // namespace

Config parse_config(const std::string& content, const std::string& file_name, const fs::path& dir) {
  const Document document(content, file_name);
  const Node root{&document, &document.root()};
  if (root.json->contains("benchmarks")) {
    reject(file_name + " is a result, not a config. Its funnel.config can be saved as one.");
  }
  const auto members =
      root.members({"name", "dataset", "pipeline", "sweep", "measure", "plugin_path", "$schema"});
  if (!members.contains("pipeline")) {
    root.reject("a config needs a \"pipeline\". \"funnel init\" writes one to start from.");
  }
  Config config{.name = fs::path(file_name).stem().string(), .dir = dir};
  for (const auto& [key, node] : members) {
    if (key == "name") {
      config.name = node.text();
    } else if (key == "dataset") {
      read_dataset(node, config);
    } else if (key == "pipeline") {
      config.pipeline = read_pipeline(node);
    } else if (key == "sweep") {
      config.sweep = read_sweep(node);
    } else if (key == "measure") {
      config.measure = read_measure(node);
    } else if (key == "plugin_path") {
      std::ranges::transform(node.elements(), std::back_inserter(config.plugin_path),
                             &Node::setting);
    }
  }
  return config;
}

Config load_config(const fs::path& file) {
  const std::optional<std::string> content = read_file(file, kMaxConfigBytes + 1);
  if (!content) {
    reject(fmt::format("cannot read {}: {}.", file.string(), errno_text()));
  }
  if (content->size() > kMaxConfigBytes) {
    reject(file.string() +
           " is over 1 MiB, too large for a config, and is no dataset that Funnel knows.");
  }
  // A config that arrives through a pipe has no folder of its own.
  const fs::path dir =
      fs::is_regular_file(file) ? fs::absolute(file).parent_path() : fs::current_path();
  return parse_config(*content, file.string(), dir);
}

void fix_time(const Setting& max_seconds, MeasureSettings& measure) {
  measure.max_seconds = std::get<double>(
      max_seconds.as(ranged_spec("max_seconds", FUNNEL_PARAM_FLOAT, 0.001, kMaxSeconds)));
  measure.extend = false;
}

}  // namespace funnel
