#include "core/analysis/server.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script_charges.hpp"

namespace funnel {

namespace {

constexpr const char* kBlockedLoop = "blocked_event_loop";

bool is_in_package(const std::string& module, std::initializer_list<std::string_view> packages) {
  return std::ranges::any_of(packages, [&](std::string_view package) {
    return (module + '.').starts_with(std::string(package) + '.');
  });
}

std::string work_of_library(const std::string& module, const std::string& function) {
  if (is_in_package(module, {"json", "simplejson", "base64", "pydantic", "fastapi.encoders",
                             "flask.json", "kserve.protocol.infer_type"}) ||
      (is_in_package(module, {"kserve", "starlette.responses", "fastapi"}) &&
       mentions_any(function, {"decode", "encode", "render", "serialize"}))) {
    return "json";
  }
  if (is_in_package(module, {"PIL", "cv2", "skimage", "albumentations", "librosa", "soundfile",
                             "torchvision.io", "torchvision.transforms", "tokenizers"}) ||
      mentions_any(module, {"tokenization_", "image_processing_", "image_transforms"})) {
    return "preprocessing";
  }
  if (is_in_package(module, {"onnxruntime", "torch", "torchvision", "tensorflow", "keras", "jax",
                             "openvino", "tensorrt", "transformers", "sentence_transformers",
                             "timm", "sklearn", "xgboost", "lightgbm"})) {
    return "model";
  }
  return "";
}

// Libraries tell most. Compiled code leaves no frame, so there a function's name has to do.
std::string work_in(const SampledStack& stack) {
  if (std::ranges::any_of(stack.frames, [](const CodePlace& frame) {
        return mentions_any(lower_case(frame.function), {"preproc", "pre_proc", "tokeniz"});
      })) {
    return "preprocessing";
  }
  const std::string name = lower_case(stack.frames.front().function);
  if (std::string work = work_of_library(stack.inside, name); !work.empty()) {
    return work;
  }
  if (mentions_any(name, {"json", "serializ", "serialis"})) {
    return "json";
  }
  if (stack.has(kNamesLibrary)) {
    return stack.has(kInServer) || stack.has(kOnEventLoop) ||
                   is_in_package(stack.inside, {"http", "socket", "socketserver", "email",
                                                "werkzeug", "flask", "gunicorn"})
               ? "http"
               : "other_code";
  }
  return mentions_any(name, {"model", "forward"}) ? "model" : "other_code";
}

// The threads, on average, that wait for a lock in a line of Python at which another computes.
// Those that wait for a lock of the server's own stand at a line where nothing is computed.
double threads_awaiting_gil(const StackTimes& stacks) {
  std::map<CodePlace, double> computing;
  double main_seconds = 0;
  for (const auto& [stack, time] : stacks) {
    computing[stack.frames.front()] += stack.activity == Activity::computing ? time.seconds : 0;
    main_seconds += stack.thread.empty() ? time.seconds : 0;
  }
  double waiting = 0;
  for (const auto& [stack, time] : stacks) {
    if (stack.activity == Activity::blocked && !stack.has(kNamesLibrary) &&
        computing[stack.frames.front()] > 0.01 * time.seconds) {
      waiting += time.seconds;
    }
  }
  return main_seconds > 0 ? waiting / main_seconds : 0;
}

}  // namespace

void explain_server(const ScriptProfile& profile, std::optional<double> gpu_busy_share,
                    double busy_processes, ServerAnalysis& server) {
  if (gpu_busy_share >= kBusyGpu) {
    server.work = "model";
    server.share = *gpu_busy_share;
    server.serialised_by = "gpu";
    return;
  }
  const Charges charges = charges_by_time(profile, nullptr);
  if (!profile.has_samples) {
    return;
  }
  // An event loop that awaits something has no stack to charge.
  std::map<std::string, double> shares{{"waiting", std::max(1 - cost_of(charges, {}), 0.0)}};
  for (const Charge& charge : charges) {
    shares[work_in(*charge.stack)] += charge.cost;
  }
  const auto costliest = std::ranges::max_element(shares, {}, [](auto& one) { return one.second; });
  server.work = costliest->first;
  server.share = std::min(costliest->second, 1.0);
  const std::vector<CostlyFunction> functions = functions_of(
      charges, [&](const Charge& charge) { return work_in(*charge.stack) == server.work; });
  server.function = functions.empty() ? "" : place_text(functions.front().place);
  // Work of one kind may be spread over so many functions that none of them is a finding.
  const double on_loop = cost_of(charges, [&](const Charge& charge) {
    return charge.stack->has(kOnEventLoop) && work_in(*charge.stack) == server.work;
  });
  ScriptAnalysis& inside = server.inside ? *server.inside : server.inside.emplace();
  if (on_loop >= 0.5 && server.work != "http" && !inside.has_finding(kBlockedLoop)) {
    inside.findings.push_back(
        {kBlockedLoop,
         fmt::format("{} and the like hold the server's event loop for {} of the time. "
                     "Make them cheaper, or await them in a thread or a process.",
                     server.function, percent_text(on_loop))});
  }
  if (inside.has_finding(kBlockedLoop)) {
    server.serialised_by = "event_loop";
  } else if (threads_awaiting_gil(profile.outside_loops) >= 0.5 &&
             server.cores < 1.3 * std::max(busy_processes, 1.0)) {
    server.serialised_by = "gil";
  }
}

}  // namespace funnel
