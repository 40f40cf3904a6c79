// Takes the secrets out of a document: before it is serialised, and again when it is read, since an
// earlier release may have stored it. A second time changes nothing.
#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"

namespace funnel {

// Of the part under "funnel".
void remove_secrets_from_result(Json& result);
// Of what funnel watch saves.
void remove_secrets_from_recording(Json& recording);

// Of what a command printed. The config, in JSON, is that of the run which started it, or empty.
std::string output_without_secrets(std::string output, const std::vector<std::string>& command,
                                   const std::string& config);

// "funnel advise -- python train.py --token '<hidden>'", which Funnel refuses until it is filled
// in.
std::string command_to_advise_on(const std::vector<std::string>& script);

}  // namespace funnel
