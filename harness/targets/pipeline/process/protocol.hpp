// The requests that the supervisor makes of its child. Both are the same program, so the encoding
// is private to one build.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "core/spec/descriptor.hpp"
#include "core/spec/measurement.hpp"
#include "core/spec/point_spec.hpp"
#include "targets/pipeline/engine/peers.hpp"
#include "targets/pipeline/plugin_check/trial.hpp"
#include "targets/pipeline/process/channel.hpp"

namespace funnel {

Message describe_request(const std::string& library);
Message describe_input_request(const StageSpec& spec, const Environment& environment);
Message configure_request(const StageSpec& spec, const Environment& environment);
Message measure_request(std::span<const PointSpec> points);
Message trial_request(const Trial& trial);
Message set_up_request(const StageSpec& spec, const Environment& environment);
Message loaded_files_request();

// Carries a request out, in the child.
Message answer(const Message& request, Peers& peers);

// For passing a reply on to another rank.
Message measure_reply_of(const std::vector<Measurement>& measurements);
Message failure_reply_of(const Error& error);
Error failure_in(const Message& reply);

// These throw the Error that the child met, if it met one.
Descriptor describe_reply(const Message& reply);
StageSpec stage_reply(const Message& reply);
std::vector<Measurement> measure_reply(const Message& reply);
Observations trial_reply(const Message& reply);
Facts set_up_reply(const Message& reply);
std::vector<std::string> loaded_files_reply(const Message& reply);

}  // namespace funnel
