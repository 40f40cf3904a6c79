// The loop and the user's functions, as text and as JSON.
#include <fmt/core.h>

#include "base/json_writing.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "commands/watch/views.hpp"

namespace funnel::watch {

namespace {

constexpr std::size_t kFunctionsShown = 4;

const char* activity_of(const CostlyFunction& function) {
  if (function.computing >= 0.5) {
    return "computing";
  }
  return function.in_io > (1 - function.computing) / 2 ? "waiting for I/O" : "waiting";
}

std::string function_line(const CostlyFunction& function) {
  return fmt::format("{}: {} of the {} time, mostly {}{}.{}", place_text(function.place),
                     percent_text(function.share),
                     function.in_worker ? "workers'" : "main process's", activity_of(function),
                     function.inside.empty() ? "" : " in " + function.inside,
                     function.caller.empty() || function.caller == "<module>"
                         ? ""
                         : " Called from " + function.caller + ".");
}

Json time_json(const LoopTime& time) {
  return {{"seconds", rounded(time.seconds)},
          {"shares",
           {{"data_wait", rounded(time.data_wait)},
            {"step", rounded(time.step)},
            {"stalls", rounded(time.stalls)},
            {"between_epochs", rounded(time.between_epochs)}}}};
}

Json loop_json(const Loop& loop) {
  Json json{{"rank", loop.rank},
            {"steps", static_cast<std::int64_t>(loop.steps)},
            {"items_per_second", rounded(loop.items_per_second)}};
  json.update(time_json(loop));
  return json;
}

Json stack_json(const std::pair<const std::vector<std::string>, double>& stack) {
  return {{"frames", stack.first}, {"seconds", rounded(stack.second)}};
}

Json function_json(const CostlyFunction& function) {
  return {{"name", function.place.function},
          {"file", function.place.file},
          {"line", function.place.line},
          {"process", function.in_worker ? "worker" : "main"},
          {"share", rounded(function.share)},
          {"inside", null_if_unknown(function.inside)},
          {"caller", null_if_unknown(function.caller)},
          {"job_share", rounded(function.cost)},
          {"computing_share", rounded(function.computing)}};
}

}  // namespace

std::string script_text(const ScriptAnalysis& script, const Style& style) {
  std::string text;
  if (!script.functions.empty()) {
    text += "\nThe functions that cost the job most:\n";
  }
  for (std::size_t index = 0; index < std::min(script.functions.size(), kFunctionsShown); ++index) {
    text += wrapped(function_line(script.functions[index]), 2, 2);
  }
  std::vector<Cells> rows{
      {"", "steps", "items/s", "data wait", "step", "stalls", "between epochs"}};
  for (const Loop& loop : script.loops) {
    rows.push_back({script.loops.size() > 1 ? fmt::format("rank {}", loop.rank) : "the loop",
                    with_commas(loop.steps),
                    loop.items_per_second ? rate_text(*loop.items_per_second) : "unknown",
                    percent_text(loop.data_wait), percent_text(loop.step),
                    percent_text(loop.stalls), percent_text(loop.between_epochs)});
  }
  return script.loops.empty() ? text : text + '\n' + labelled_table(rows, "lrrrrrr", style);
}

void add_script_json(const std::optional<ScriptAnalysis>& script, Json& json) {
  const bool has_loop = script && !script->loops.empty();
  json["loop"] = has_loop ? loop_json(script->loops.front()) : Json();
  json["rank_loops"] = has_loop ? array_of(script->loops, loop_json) : Json();
  json["loop_timeline"] = has_loop ? array_of(script->loops.front().timeline, time_json) : Json();
  json["stacks"] = script ? array_of(script->stack_seconds, stack_json) : Json();
  json["functions"] = script ? array_of(script->functions, function_json) : Json();
}

}  // namespace funnel::watch
