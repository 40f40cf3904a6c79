#include "views/plugin/report_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/json.hpp"
#include "base/text.hpp"
#include "results/result/result.hpp"

namespace funnel {

namespace {

struct AspectNames {
  const char* id;
  const char* title;
};

const AspectNames& names_of(Aspect aspect) {
  static constexpr std::array<AspectNames, kAspects.size()> kNames{
      {{"load", "Loads"},
       {"parameters", "Has a sound parameter table"},
       {"calls", "Does not fail, crash or hang"},
       {"input", "Leaves its input unchanged"},
       {"output", "Writes all its output, in the declared shape"},
       {"memory", "Does not grow in memory"}}};
  return kNames.at(static_cast<std::size_t>(aspect));
}

bool has_failed(const CheckReport& report, Aspect aspect) {
  return std::ranges::count(report.faults, aspect, &Fault::aspect) > 0;
}

std::optional<std::string> why_unchecked(const CheckReport& report, Aspect aspect) {
  const auto found = report.unchecked.find(aspect);
  return found == report.unchecked.end() || has_failed(report, aspect)
             ? std::nullopt
             : std::optional(found->second);
}

std::string trial_text(const TrialRecord& trial) {
  return params_text(trial.params) + (trial.input.empty() ? "" : ", on " + trial.input);
}

std::string aspect_line(const CheckReport& report, Aspect aspect, const Style& style) {
  const std::string title = names_of(aspect).title;
  if (has_failed(report, aspect)) {
    return fmt::format("  {}       {}\n", style.alert("FAILED"), title);
  }
  if (const std::optional<std::string> reason = why_unchecked(report, aspect)) {
    constexpr std::size_t kIndent = 15;
    return fmt::format("  {}  {}", style.caution("not checked"),
                       wrapped(title + ": " + *reason, kIndent).substr(kIndent));
  }
  return fmt::format("  passed       {}\n", title);
}

std::string fault_text(const CheckReport& report, const Fault& fault, const Style& style) {
  return '\n' + style.bold(wrapped(fault.id + ": " + fault.message, 0, 2)) +
         (fault.trial ? wrapped("At " + trial_text(report.trials[*fault.trial]) + ".", 2) : "") +
         wrapped(fault.remedy, 2);
}

std::string refusals_text(const CheckReport& report) {
  std::string text;
  for (const TrialRecord& trial : report.trials) {
    if (trial.refusal) {
      text += wrapped(fmt::format("Not tried at {}: {}", trial_text(trial), trial.refusal->what()),
                      0, 2);
    }
  }
  return text.empty() ? "" : '\n' + text;
}

std::string conclusion(const CheckReport& report) {
  if (!report.faults.empty()) {
    return counted(static_cast<double>(report.faults.size()), "fault") + " found.";
  }
  double trials = 0;
  double calls = 0;
  for (const TrialRecord& trial : report.trials) {
    trials += trial.refusal ? 0 : 1;
    calls += trial.refusal ? 0 : static_cast<double>(trial.calls);
  }
  return fmt::format("No fault found in {} of {}{}.", counted(calls, "call"),
                     counted(trials, "trial"),
                     report.unchecked.empty() ? "" : ", but not everything could be checked");
}

Json trial_json(const TrialRecord& trial) {
  Json params = Json::object();
  for (const auto& [key, value] : trial.params) {
    params[key] = value;
  }
  return {{"params", params},
          {"input", trial.input.empty() ? Json() : Json(trial.input)},
          {"calls", trial.calls},
          {"refusal", trial.refusal ? Json(trial.refusal->what()) : Json()}};
}

}  // namespace

std::string check_text(const CheckReport& report, const Style& style) {
  std::string text = style.bold(wrapped(std::filesystem::path(report.library).filename().string()));
  for (const Aspect aspect : kAspects) {
    text += aspect_line(report, aspect, style);
  }
  for (const Fault& fault : report.faults) {
    text += fault_text(report, fault, style);
  }
  // The obstacle is the command's error, and so has the last word.
  return report.obstacle ? text : text + refusals_text(report) + '\n' + wrapped(conclusion(report));
}

std::string check_json(const CheckReport& report) {
  const char* unfaulted = report.obstacle ? "not_checked" : "passed";
  const std::optional<Descriptor>& plugin = report.descriptor;
  Json json{{"library", report.library},
            {"stage", plugin ? Json(plugin->stage) : Json()},
            {"backend", plugin ? Json(plugin->backend) : Json()},
            {"status", report.faults.empty() ? unfaulted : "failed"},
            {"reason", report.obstacle ? Json(report.obstacle->what()) : Json()},
            {"checks", Json::array()},
            {"findings", Json::array()},
            {"trials", Json::array()}};
  for (const Aspect aspect : kAspects) {
    const std::optional<std::string> reason = why_unchecked(report, aspect);
    const char* status = reason ? "not_checked" : "passed";
    json["checks"].push_back({{"id", names_of(aspect).id},
                              {"status", has_failed(report, aspect) ? "failed" : status},
                              {"reason", reason}});
  }
  for (const Fault& fault : report.faults) {
    json["findings"].push_back({{"id", fault.id},
                                {"message", fault.message},
                                {"remedy", fault.remedy},
                                {"check", names_of(fault.aspect).id},
                                {"trial", fault.trial}});
  }
  for (const TrialRecord& trial : report.trials) {
    json["trials"].push_back(trial_json(trial));
  }
  return dump(json, 1) + '\n';
}

}  // namespace funnel
