// The config of a pipeline that ends in a server.
#pragma once

#include <optional>
#include <string>

#include "core/spec/notes.hpp"
#include "planning/config/defaults.hpp"

namespace funnel {

// The default one. loader and source are as for default_config_text.
std::string endpoint_config_text(const Overrides& overrides, double usable_cores,
                                 const std::optional<std::string>& loader,
                                 const std::string& source);

// Gives the request stage --endpoint, --request and --header.
void apply_endpoint(const Overrides& overrides, Config& config);

// Once all else is applied: sets the axes that suit the stage's format and rate. Only a default
// config's own axes give way. It tells of an axis that can have no effect.
std::optional<Warning> fit_axes_to_requests(Config& config, bool is_default);

// Fits the default config to the facts that the request stage has from the server's metadata.
void fit_to_server(const Facts& facts, Config& config);

}  // namespace funnel
