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

// "funnel advise -- python train.py --token '<hidden>'", which Funnel refuses until it is filled
// in.
std::string command_to_advise_on(const std::vector<std::string>& script);

}  // namespace funnel
