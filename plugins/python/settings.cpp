#include "settings.hpp"

#include <filesystem>
#include <string_view>

#include "base/interpreter.hpp"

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

nlohmann::json arguments_of(const Setup& setup) {
  nlohmann::json arguments = nlohmann::json::parse(setup.text("arguments"));
  if (!arguments.is_object()) {
    throw BadInput(R"(arguments must be an object, as in {"train": true})");
  }
  return arguments;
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

Settings common_settings(const Setup& setup, Role role, const std::string& label) {
  const std::optional<std::string> given =
      setup.has("interpreter") ? std::optional(setup.text("interpreter")) : std::nullopt;
  const std::optional<std::string> interpreter = find_interpreter(given, setup->config_dir);
  if (!interpreter) {
    throw BadInput(no_interpreter_text(given));
  }
  constexpr std::array kRoles{"transform", "dataset", "model"};
  const nlohmann::json request{
      {"do", "load"},
      {"label", label},
      {"role", kRoles.at(static_cast<std::size_t>(role))},
      {"root", hex(setup->dataset_path == nullptr ? "" : setup->dataset_path)},
      {"arguments", nlohmann::json::object()},
      {"image_size", setup->image_size},
      {"input", "tensor"},
      {"gives", ""},
      {"sweep", {{"batch_size", setup->batch_size}, {"workers", setup->workers}}},
      {"threads", setup->inner_threads}};
  return {role, FUNNEL_KIND_NONE, *interpreter, request};
}

}  // namespace

Param interpreter_param() {
  return Param::text("interpreter", nullptr,
                     "A Python, or an environment's folder. Without it, python3 on the PATH.")
      .optional()
      .tuning();
}

Role role_of(const Setup& setup) {
  const std::string role = setup.text("role");
  if (role == "model" || (role == "auto" && std::string_view(setup->name) == "model")) {
    return Role::model;
  }
  const bool first = setup.input_is_generated() || setup->input->kind == FUNNEL_KIND_NONE;
  return role == "dataset" || (role == "auto" && first) ? Role::dataset : Role::transform;
}

Settings model_settings(const Setup& setup, const std::string& label,
                        const nlohmann::json& arguments) {
  Settings settings = common_settings(setup, Role::model, label);
  settings.request["torch"] = arguments;
  return settings;
}

Settings users_settings(const Setup& setup) {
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
  const nlohmann::json arguments = arguments_of(setup);
  Settings settings = common_settings(setup, role_of(setup), fs::path(function).filename());
  settings.kind = kind_given(setup);
  settings.request.update({{"file", hex(file.string())},
                           {"name", function.substr(colon + 1)},
                           {"arguments", arguments},
                           {"input", setup.text("input")},
                           {"gives", settings.kind == FUNNEL_KIND_IMAGE ? "image" : ""}});
  return settings;
}

}  // namespace funnel::python
