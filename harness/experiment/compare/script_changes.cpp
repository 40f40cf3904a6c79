#include "experiment/compare/script_changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script_point.hpp"
#include "experiment/compare/settings.hpp"
#include "funnel/plugin.h"

namespace funnel {

namespace {

// From all the points.
std::set<std::string> facts_of_stage(const Result& result, const char* stage, const char* key) {
  std::set<std::string> facts;
  for (const PointResult& point : result.points) {
    if (const StageCost* cost = point.analysis ? stage_named(*point.analysis, stage) : nullptr) {
      facts.insert(cost->record.fact(key));
    }
  }
  facts.erase("");
  return facts;
}

// "a DataLoader of Photos", without the loop's line, which an edit moves.
std::string loader_of(const Result& result) {
  constexpr std::string_view kOver = ", over ";
  for (const std::string& text : facts_of_stage(result, kLoaderStage, FUNNEL_FACT_DESCRIPTION)) {
    if (const std::size_t over = text.find(kOver); over != std::string::npos) {
      const std::string rest = text.substr(over + kOver.size());
      return rest.substr(0, rest.find(" · "));
    }
  }
  return "";
}

// With each flag's values joined to it, and without the script and `env`.
std::vector<std::string> arguments_of(const Result& result) {
  const std::string script = script_of(result);
  std::vector<std::string> arguments;
  bool after_flag = false;
  for (const std::string& word : settings_of(result).command) {
    const bool is_flag =
        word.starts_with('-') && word.find_first_not_of("-.0123456789") != std::string::npos;
    if (word == script || (arguments.empty() && word == "env")) {
      after_flag = false;
    } else if (after_flag && !is_flag) {
      arguments.back() += ' ' + word;
    } else {
      arguments.push_back(word);
      after_flag = is_flag && word.find('=') == std::string::npos;
    }
  }
  return arguments;
}

std::string only_in(std::vector<std::string> arguments, const std::vector<std::string>& others) {
  for (const std::string& other : others) {
    if (const auto same = std::ranges::find(arguments, other); same != arguments.end()) {
      arguments.erase(same);
    }
  }
  return join(arguments, " ");
}

std::string argument_change(const Result& before, const Result& after) {
  const std::vector<std::string> first = arguments_of(before);
  const std::vector<std::string> second = arguments_of(after);
  const std::string lost = only_in(first, second);
  const std::string gained = only_in(second, first);
  if (lost.empty() && gained.empty()) {
    return first == second ? "" : "The command has its arguments in another order.";
  }
  return fmt::format("The command {}{}{}.", lost.empty() ? "" : "lost " + lost,
                     lost.empty() || gained.empty() ? "" : ", and ",
                     gained.empty() ? "" : "gained " + gained);
}

// Empty unless both are known, and differ.
std::string went_text(const std::string& what, const std::string& from, const std::string& to) {
  return from.empty() || to.empty() || from == to
             ? ""
             : fmt::format("{} went from {} to {}.", what, from, to);
}

std::string stage_time_change(const char* stage, const Analysis& before, const Analysis& after) {
  // Two runs of the same code differ by nearly this much.
  constexpr double kNotable = 1.15;
  const StageCost* first = stage_named(before, stage);
  const StageCost* second = stage_named(after, stage);
  if (first == nullptr || second == nullptr ||
      std::max(first->wall, second->wall) <= kNotable * std::min(first->wall, second->wall)) {
    return "";
  }
  return went_text(fmt::format("The {}'s time per {}", stage, before.item()),
                   span_text(first->wall), span_text(second->wall));
}

std::string costliest_change(const Analysis& before, const Analysis& after) {
  if (!before.script || !after.script || before.script->functions.empty() ||
      after.script->functions.empty()) {
    return "";
  }
  const CostlyFunction& first = before.script->functions.front();
  const CostlyFunction& second = after.script->functions.front();
  const auto name = [](const CostlyFunction& one) {
    return one.place.function + " in " + std::filesystem::path(one.place.file).filename().string();
  };
  if (name(first) != name(second)) {
    return fmt::format("The costliest function was {} ({} of the job), and is now {} ({}).",
                       name(first), percent_text(first.cost), name(second),
                       percent_text(second.cost));
  }
  constexpr double kNotable = 0.1;
  return std::abs(first.cost - second.cost) < kNotable
             ? ""
             : fmt::format("The costliest function is still {}, with {} of the job in place of {}.",
                           name(first), percent_text(second.cost), percent_text(first.cost));
}

std::vector<std::string> without_blanks(std::vector<std::string> sentences) {
  std::erase(sentences, "");
  return sentences;
}

}  // namespace

std::string script_of(const Result& result) {
  const std::vector<std::string> words = settings_of(result).command;
  const auto is_plain = [](const std::string& word) {
    return !word.starts_with('-') && word.find('=') == std::string::npos;
  };
  const auto file = std::ranges::find_if(words, [&](const std::string& word) {
    return is_plain(word) && (word.ends_with(".py") || word.ends_with(".sh"));
  });
  // A module comes first unless it only launches the rest.
  for (auto word = words.begin(); word != file && word + 1 != words.end(); ++word) {
    if (*word == "-m" && !mentions_any(word[1], {"distributed", "launch"})) {
      return word[1];
    }
  }
  if (file != words.end()) {
    return *file;
  }
  const auto program = std::ranges::find_if(
      words, [&](const std::string& word) { return is_plain(word) && word != "env"; });
  return program == words.end() ? "" : *program;
}

bool is_same_script(const Result& one, const Result& other) {
  const auto path = [](const Result& result) {
    return '/' +
           std::filesystem::path(script_of(result)).lexically_normal().relative_path().string();
  };
  return path(one).ends_with(path(other)) || path(other).ends_with(path(one));
}

bool was_edited(const Result& before, const Result& after) {
  constexpr const char* kDigest = "script_digest";
  const std::set<std::string> first = facts_of_stage(before, kStepStage, kDigest);
  const std::set<std::string> second = facts_of_stage(after, kStepStage, kDigest);
  // The loop may run through other files at another point.
  return !first.empty() && !second.empty() &&
         std::ranges::find_first_of(first, second) == first.end();
}

std::vector<std::string> script_changes(const Result& before, const Result& after) {
  const auto length = [](const Result& result) {
    const std::optional<DatasetInfo>& info = result.dataset.info;
    return info && info->items > 0 ? with_commas(static_cast<double>(info->items)) : "";
  };
  return without_blanks(
      {is_same_script(before, after) && was_edited(before, after) ? "The script was edited." : "",
       argument_change(before, after), went_text("The loader", loader_of(before), loader_of(after)),
       went_text("The dataset's length", length(before), length(after))});
}

std::vector<std::string> point_changes(const PooledPoint& before, const PooledPoint& after) {
  const auto setting = [&](const char* what, const char* key) {
    const auto value = [key](const PooledPoint& point) {
      const auto found = point.params.find(key);
      return found == point.params.end() ? "" : to_text(found->second);
    };
    return went_text(what, value(before), value(after));
  };
  const Analysis& first = before.typical();
  const Analysis& second = after.typical();
  return without_blanks({setting("num_workers", "threads"), setting("The batch size", "batch_size"),
                         stage_time_change(kLoaderStage, first, second),
                         stage_time_change(kStepStage, first, second),
                         costliest_change(first, second)});
}

}  // namespace funnel
