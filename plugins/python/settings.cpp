#include "settings.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string_view>

namespace funnel::python {

namespace {

namespace fs = std::filesystem;

// JSON cannot hold a path that is not UTF-8.
std::string hex(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (const unsigned char byte : text) {
    digits += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return digits;
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Empty if it is not there.
std::string on_path(const std::string& name) {
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && is_program(fs::path(folder) / name)) {
      return fs::absolute(fs::path(folder) / name);
    }
  }
  return "";
}

nlohmann::json arguments_of(const Setup& setup) {
  nlohmann::json arguments = nlohmann::json::parse(setup.text("arguments"));
  if (!arguments.is_object()) {
    throw BadInput(R"(arguments must be an object, as in {"train": true})");
  }
  return arguments;
}

}  // namespace

Role role_of(const Setup& setup) {
  const std::string role = setup.text("role");
  if (role == "model" || (role == "auto" && std::string_view(setup->name) == "model")) {
    return Role::model;
  }
  const bool first = setup.input_is_generated() || setup->input->kind == FUNNEL_KIND_NONE;
  return role == "dataset" || (role == "auto" && first) ? Role::dataset : Role::transform;
}

std::uint32_t kind_given(const Setup& setup) {
  const std::string gives = setup.text("gives");
  if (role_of(setup) == Role::model) {
    return FUNNEL_KIND_NONE;
  }
  for (const auto& [name, kind] :
       {std::pair{"tensor", FUNNEL_KIND_TENSOR}, std::pair{"image", FUNNEL_KIND_IMAGE}}) {
    if (gives == name || (gives == "auto" && (setup->wanted_kinds & kind) != 0)) {
      return kind;
    }
  }
  return FUNNEL_KIND_BYTES;
}

std::string interpreter_of(const Setup& setup) {
  if (!setup.has("interpreter")) {
    for (const char* name : {"python3", "python"}) {
      if (std::string found = on_path(name); !found.empty()) {
        return found;
      }
    }
    throw BadInput("there is no python3 on the PATH. Activate your environment, or give --python");
  }
  const std::string given = setup.text("interpreter");
  // Links stay as they are: a virtual environment is known by the name that it is started under.
  fs::path path = given.starts_with("~/") ? fs::path(variable("HOME") + given.substr(1))
                                          : fs::path(setup->config_dir) / given;
  if (given.find('/') == std::string::npos && !on_path(given).empty()) {
    return on_path(given);
  }
  if (is_program(path / "bin/python")) {
    path /= "bin/python";
  }
  if (!is_program(path)) {
    throw BadInput("the interpreter " + given +
                   " is neither a program nor an environment's folder");
  }
  return path;
}

nlohmann::json load_request(const Setup& setup) {
  const std::string function = setup.text("function");
  const std::size_t colon = function.rfind(':');
  if (colon == std::string::npos || colon + 1 == function.size() ||
      !function.substr(0, colon).ends_with(".py")) {
    throw BadInput("function must be FILE.py:NAME, as in loader.py:make_dataset, not " +
                   fs::path(function).filename().string());
  }
  const fs::path file = function.substr(0, colon);
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) {
    throw BadInput(file.string() + " does not exist");
  }
  constexpr std::array kRoles{"transform", "dataset", "model"};
  return {{"do", "load"},
          {"file", hex(file.string())},
          {"name", function.substr(colon + 1)},
          {"label", fs::path(function).filename().string()},
          {"role", kRoles.at(static_cast<std::size_t>(role_of(setup)))},
          {"root", hex(setup->dataset_path == nullptr ? "" : setup->dataset_path)},
          {"arguments", arguments_of(setup)},
          {"image_size", setup->image_size},
          {"input", setup.text("input")},
          {"gives", kind_given(setup) == FUNNEL_KIND_IMAGE ? "image" : ""},
          {"sweep", {{"batch_size", setup->batch_size}, {"workers", setup->workers}}},
          {"threads", setup->inner_threads}};
}

}  // namespace funnel::python
