// Precompiled, since the build would otherwise spend much of its time on these.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

// Never called: the templates that it needs are instantiated once, here.
inline std::string instantiate_json(const std::string& text) {
  nlohmann::ordered_json json = nlohmann::ordered_json::parse(text);
  json["a"] = {{"b", 1}, {"c", 0.5}, {"d", text}, {"e", true}, {"f", std::vector{text}}};
  json.at("a").push_back(json.at("b").get<double>());
  return json.dump() + json.at("c").get<std::string>();
}
