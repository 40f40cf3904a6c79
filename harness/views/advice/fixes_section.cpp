#include <fmt/core.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "core/spec/point_spec.hpp"
#include "results/file/field.hpp"
#include "results/file/secrets.hpp"
#include "views/advice/sections.hpp"

namespace funnel::reporting {

namespace {

const Analysis& baseline_of(const Result& result) {
  return *result.points[result.advice->point].analysis;
}

bool is_helpful(const Fix& fix) { return fix.gain && fix.gain->verdict == "helps"; }

// Its interval leaves room for a gain that is worth having.
bool is_unsettled(const Fix& fix) {
  constexpr double kWorthHaving = 1.15;
  return fix.gain && fix.gain->verdict == "unclear" && fix.gain->high >= kWorthHaving;
}

// In a script's trial it is the step that is emulated, whatever stage is slowest.
std::string stand_in_text(const Gain& gain, const Analysis& baseline) {
  return gain.emulated && baseline.script ? ", with the step emulated" : "";
}

std::string next_text(const Gain& gain, const Analysis& baseline) {
  return gain.next_stage + (gain.emulated && !baseline.script ? " (emulated)" : "");
}

std::string rates_text(const Gain& gain, const Analysis& baseline) {
  return fmt::format("from {} to {} {}{}", rate_text(gain.items_per_second / gain.measured),
                     rate_text(gain.items_per_second), baseline.unit(),
                     stand_in_text(gain, baseline));
}

void add_how(const Fix& fix, Section& section) {
  constexpr std::size_t kIndent = 7;
  section.add(Code{"", fix.code, kIndent});
  section.add(Code{"in Funnel", fix.config, kIndent});
}

void add_combination(const Combination& combination, const Analysis& baseline, Section& section) {
  const Gain& gain = combination.gain;
  const bool is_single = combination.steps.size() == 1;
  const std::string start =
      is_single ? fmt::format("With the best fix [{}], the rate goes", combination.steps.front().id)
                : fmt::format("The best combination, below, gives {},", gain_text(gain));
  const std::string next =
      gain.next_stage.empty() ? "" : " Then " + next_text(gain, baseline) + " is slowest.";
  section.add(Paragraph{fmt::format("{} {}.{}", start, rates_text(gain, baseline), next), 2});
  if (is_single) {
    return;
  }
  for (const Fix& step : combination.steps) {
    section.add(Paragraph{step.action +
                              (step.changes.empty() ? "" : ", which changes the " + step.changes) +
                              (step.changes == "pixels" ? " and can change predictions" : ""),
                          5});
    add_how(step, section);
  }
}

std::string estimate_text(const Advice& advice) {
  const std::optional<Estimate>& estimate = advice.estimate;
  if (!estimate) {
    return "";
  }
  // Beyond this it rests on the few samples that fell elsewhere.
  constexpr double kMostToTell = 10;
  return fmt::format(
      "Estimated: halving the time of {} would gain {:.1f}×. Making it free would gain {}, and "
      "then {} is next.",
      estimate->function, estimate->halved,
      estimate->free > kMostToTell ? "10× or more" : fmt::format("{:.1f}×", estimate->free),
      estimate->next);
}

// The result's own command, with three times as long to measure.
std::string longer_command(const Result& result) {
  const std::string flag = "--max-seconds";
  Json stored{{"command", result.command}, {"config", Json::parse(result.config)}};
  remove_secrets_from_result(stored);
  const Field root(stored, result.label);
  const double seconds = root["config"]["measure"]["max_seconds"].maybe_number().value_or(
      MeasureSettings{}.max_seconds);
  const std::vector<std::string> typed = root["command"].texts();
  // What follows is the script's.
  const auto end = std::ranges::find(typed, "--");
  std::vector<std::string> words;
  for (auto word = typed.begin(); word != end; ++word) {
    const bool is_value = word != typed.begin() && *(word - 1) == flag;
    if (!is_value && *word != flag && !word->starts_with(flag + "=")) {
      words.push_back(shell_word(*word));
    }
  }
  words.push_back(fmt::format("{} {:g}", flag, 3 * seconds));
  std::transform(end, typed.end(), std::back_inserter(words), shell_word);
  return join(words, " ");
}

Blocks outcome_of_trials(const Result& result) {
  const std::vector<Fix>& fixes = result.advice->fixes;
  if (std::ranges::any_of(fixes, is_helpful) || result.advice->combination) {
    return {Headline{"What to change, by measured gain (95% interval):"}};
  }
  if (std::ranges::any_of(fixes, is_unsettled) || !result.advice->is_settled) {
    return {Headline{"Not settled. To measure for longer, run:"}, Code{"", longer_command(result)}};
  }
  return {Headline{fixes.empty() ? "Funnel has no setting to try."
                                 : "None of the fixes that were tried was shown to help."}};
}

Section untried_section(const Advice& advice) {
  Table table{{"fix", "why there was nothing to try"}, "ll"};
  for (const Warning& reason : advice.not_tried) {
    table.rows.push_back({reason.id, reason.message});
  }
  return details("Not tried", {table});
}

Section titled(const char* title, Section section) {
  if (!section.blocks.empty()) {
    section.blocks.insert(section.blocks.begin(), Headline{title});
  }
  return section;
}

}  // namespace

bool more_readers_help(const Advice& advice) {
  return std::ranges::any_of(
      advice.fixes, [](const Fix& fix) { return fix.id == "more_readers" && is_helpful(fix); });
}

std::string proof_text(const Result& result) {
  if (!result.advice->proof) {
    return "";
  }
  const Analysis& baseline = baseline_of(result);
  const auto& [stage, gain] = *result.advice->proof;
  const std::string ratio = gain_text(gain) + stand_in_text(gain, baseline);
  const bool has_next = !gain.next_stage.empty();
  if (gain.verdict != "helps" && gain.low < 1.05) {
    const bool tied = gain.verdict == "no_gain" && has_next && gain.next_stage != stage;
    return fmt::format("With {} made free, no gain could be shown: {}.{}", stage, ratio,
                       tied ? " " + next_text(gain, baseline) + " is as tight." : "");
  }
  if (gain.next_stage == stage || gain.next_stage == kCollate) {
    return fmt::format(
        "Proof: with {} made free, the rate rose {}, and no other stage held it back.", stage,
        ratio);
  }
  return fmt::format("Proof: with {} made free, the rate rose {}, {}.{}", stage, gain_text(gain),
                     rates_text(gain, baseline),
                     has_next ? " Next is " + next_text(gain, baseline) + "." : "");
}

Section fixes_section(const Result& result) {
  const Advice& advice = *result.advice;
  const Analysis& baseline = baseline_of(result);
  Section best = group(outcome_of_trials(result));
  Section unsettled;
  Section others;
  Section how_else = details("How to apply the other fixes", {});
  int rank = 0;
  for (const Fix& fix : advice.fixes) {
    const std::string message =
        fmt::format("{} [{}]", message_of(fix, baseline.script.has_value()), fix.id);
    Section* list = &best;
    bool is_advised = false;
    if (is_helpful(fix)) {
      is_advised = fix.id != "more_threads" || rank == 0 || !more_readers_help(advice);
      best.add(Paragraph{fmt::format("{}. {}", ++rank, message), 2, 3});
    } else {
      is_advised = std::ranges::count(advice.sizing.fix_ids, fix.id) > 0 && !advice.combination;
      list = is_unsettled(fix) && !(advice.combination && advice.is_settled) ? &unsettled : &others;
      list->add(Paragraph{message, 2, 2});
    }
    how_else.add(Paragraph{is_advised ? "" : fix.action + ":"});
    add_how(fix, is_advised ? *list : how_else);
  }
  if (advice.combination) {
    add_combination(*advice.combination, baseline, best);
  }
  best.add(Paragraph{estimate_text(advice), 2});
  return group({best, titled("Not settled:", unsettled), titled("Not shown to help:", others),
                how_else, untried_section(advice)});
}

}  // namespace funnel::reporting
