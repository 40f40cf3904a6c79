#include "planning/config/endpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

bool takes_tensors(const std::string& format) {
  return mentions_any(format, {"tf-serving", "kserve"});
}

Axis* axis_of(Config& config, const std::string& key) {
  const auto found = std::ranges::find(config.sweep, key, &Axis::key);
  return found == config.sweep.end() ? nullptr : &*found;
}

bool is_typed(const Axis* axis) {
  return axis != nullptr && axis->values.front().from_command_line;
}

void fix_axis(Config& config, const std::string& key, const std::string& value) {
  std::erase_if(config.sweep, [&](const Axis& axis) { return axis.key == key; });
  config.sweep.push_back({key, key, {{value}}});
}

// All the values that an entry's key takes, as one text.
std::string values_of(Config& config, const Entry& entry, const std::string& key) {
  const Axis* axis = axis_of(config, entry.name + "." + key);
  if (axis == nullptr) {
    return entry.settings.contains(key) ? entry.settings.at(key).text : "";
  }
  std::string text;
  for (const Setting& value : axis->values) {
    text += value.text + ' ';
  }
  return text;
}

std::string headers_json(const std::vector<std::string>& typed) {
  Json headers = Json::object();
  for (const std::string& header : typed) {
    const std::size_t colon = header.find(':');
    if (colon == std::string::npos) {
      reject("--header: expected NAME: VALUE, as in 'Authorization: Bearer $TOKEN'.");
    }
    headers[header.substr(0, colon)] = trim(std::string_view(header).substr(colon + 1));
  }
  return dump(headers);
}

}  // namespace

std::string endpoint_config_text(const Overrides& overrides, double usable_cores,
                                 const std::optional<std::string>& loader,
                                 const std::string& source) {
  const std::string format = overrides.request.value_or("raw");
  const bool has_tensors = takes_tensors(format);
  Json pipeline = Json::array({{{"stage", source}}});
  if (loader) {
    pipeline[0] = {
        {"stage", kPythonStage}, {"name", "loader"}, {"role", "dataset"}, {"function", *loader}};
  } else if (has_tensors) {
    pipeline.push_back({{"stage", "decode"}});
    pipeline.push_back({{"stage", "resize"}});
    pipeline.push_back({{"stage", "normalize"}, {"layout", format == "kserve" ? "chw" : "hwc"}});
  }
  // The threads axis is then the requests in flight alone.
  if (has_tensors || loader) {
    for (Json& entry : pipeline) {
      entry["lane"] = "loader";
    }
    pipeline[0]["threads"] = static_cast<int>(std::ceil(usable_cores));
  }
  pipeline.push_back({{"stage", kRequestStage}});
  const Json sweep = has_tensors ? Json{{"batch_size", {1, 8}}, {"threads", {1, 2, 4, 8, 16}}}
                                 : Json{{"threads", {1, 2, 4, 8, 16, 32}}};
  return dump({{"name", "endpoint"}, {"pipeline", pipeline}, {"sweep", sweep}}, 2);
}

void apply_endpoint(const Overrides& overrides, Config& config) {
  const auto entry = std::ranges::find(config.pipeline, kRequestStage, &Entry::stage);
  const auto set = [&](const char* key, const std::string& value, const char* flag) {
    if (entry == config.pipeline.end()) {
      reject(fmt::format("{} is for a server. Add --endpoint URL.", flag));
    }
    entry->settings[key] = {value, true, flag};
    std::erase_if(config.sweep,
                  [&](const Axis& axis) { return axis.key == entry->name + "." + key; });
  };
  if (overrides.endpoint) {
    set("url", *overrides.endpoint, "--endpoint");
  }
  if (overrides.request) {
    set("format", *overrides.request, "--request");
  }
  if (!overrides.headers.empty()) {
    set("headers", headers_json(overrides.headers), "--header");
  }
}

std::optional<Warning> fit_axes_to_requests(Config& config, bool is_default) {
  const auto entry = std::ranges::find(config.pipeline, kRequestStage, &Entry::stage);
  if (entry == config.pipeline.end()) {
    return std::nullopt;
  }
  if (std::ranges::count(config.sweep, entry->name + ".headers", &Axis::key) > 0) {
    reject("headers cannot be swept, since a point is shown by its values. Run once with each.");
  }
  const bool has_tensors = takes_tensors(values_of(config, *entry, "format"));
  const Axis* threads = axis_of(config, "threads");
  // A schedule must not have to wait for replies. Each worker holds a batch, so tensors get fewer.
  if (!values_of(config, *entry, "rate").empty() && values_of(config, *entry, "threads").empty() &&
      (threads == nullptr || (is_default && !is_typed(threads)))) {
    fix_axis(config, "threads", has_tensors ? "64" : "256");
  }
  const Axis* batch = axis_of(config, "batch_size");
  if (has_tensors ||
      mentions_any(values_of(config, *entry, "template"), {"{{text[]}}", "{{base64[]}}"})) {
    if (batch == nullptr && is_default) {
      config.sweep.push_back({"batch_size", "batch_size", {{"1"}, {"8"}}});
    }
    return std::nullopt;
  }
  bool was_given = batch != nullptr && (batch->values.size() > 1 || batch->values[0].text != "1");
  fix_axis(config, "batch_size", "1");
  if (is_default && config.pipeline.front().stage != kPythonStage &&
      axis_of(config, "image_size") != nullptr) {
    was_given = true;
    fix_axis(config, "image_size", "224");
  }
  if (!was_given) {
    return std::nullopt;
  }
  return Warning{"axis_unused",
                 "This format sends each item as it is, by itself, so no batch size or image size "
                 "was swept. --request tf-serving and kserve send batches of tensors."};
}

void fit_to_server(const Facts& facts, Config& config) {
  for (const auto& [key, fact] : {std::pair{"batch_size", FUNNEL_FACT_SERVER_BATCH_SIZE},
                                  std::pair{"image_size", FUNNEL_FACT_SERVER_IMAGE_SIZE}}) {
    if (facts.contains(fact) && !is_typed(axis_of(config, key))) {
      fix_axis(config, key, facts.at(fact));
    }
  }
  const auto takes = facts.find(FUNNEL_FACT_SERVER_TAKES);
  std::erase_if(config.pipeline, [&](const Entry& entry) {
    return takes != facts.end() &&
           (entry.stage == "normalize" ||
            (takes->second == "files" && (entry.stage == "decode" || entry.stage == "resize")));
  });
}

}  // namespace funnel
