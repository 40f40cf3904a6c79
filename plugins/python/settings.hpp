// What a worker is to run, from an entry's parameters and its place in the pipeline.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

#include "funnel/plugin.hpp"

namespace funnel::python {

enum class Role : std::uint8_t { transform, dataset, model };

struct Settings {
  Role role = Role::model;
  // Of the output.
  std::uint32_t kind = FUNNEL_KIND_NONE;
  std::string interpreter;
  // What the worker needs to load the code.
  nlohmann::json request;
};

Param interpreter_param();
Role role_of(const Setup& setup);

// These throw BadInput if a parameter names something that is not there.
Settings users_settings(const Setup& setup);
// For one of the worker's own models.
Settings model_settings(const Setup& setup, const std::string& label,
                        const nlohmann::json& arguments);

}  // namespace funnel::python
