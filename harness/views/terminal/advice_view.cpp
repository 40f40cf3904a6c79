#include "views/terminal/advice_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/spec/point_spec.hpp"
#include "views/terminal/machines_view.hpp"
#include "views/terminal/summary.hpp"
#include "views/terminal/verdict_view.hpp"

namespace funnel {

namespace {

std::string reaching_text(const Gain& gain, const std::string& unit) {
  return fmt::format("{}, from {} to {} {}", gain_text(gain),
                     rate_text(gain.items_per_second / gain.measured),
                     rate_text(gain.items_per_second), unit);
}

std::string next_text(const Gain& gain) {
  return gain.next_stage + (gain.emulated ? " (emulated)" : "");
}

bool is_helpful(const Fix& fix) { return fix.gain && fix.gain->verdict == "helps"; }

// Their number of workers then stands in place of the sweep's threads.
bool more_readers_help(const Advice& advice) {
  return std::ranges::any_of(
      advice.fixes, [](const Fix& fix) { return fix.id == "more_readers" && is_helpful(fix); });
}

std::string lines_if_any(const std::vector<std::string>& sentences, std::size_t indent = 0) {
  std::string text;
  for (const std::string& sentence : sentences) {
    text += sentence.empty() ? "" : wrapped(sentence, indent);
  }
  return text;
}

// They are for copying, so they are not broken.
std::string how_lines(const Fix& fix) {
  return printable("       " + fix.code + '\n' +
                   (fix.config.empty() ? "" : "       in Funnel: " + fix.config + '\n'));
}

std::string combination_view(const Advice& advice, const std::string& unit) {
  std::string text = lines_if_any({combination_text(advice, unit)}, 2);
  if (advice.combination && advice.combination->steps.size() > 1) {
    for (const Fix& step : advice.combination->steps) {
      text +=
          wrapped(step.action + (step.changes.empty() ? "" : ", which changes the " + step.changes),
                  5) +
          how_lines(step);
    }
  }
  return text;
}

std::string fixes_view(const Advice& advice, const std::string& unit, const Style& style) {
  std::string helpful;
  std::string others;
  int rank = 0;
  for (const Fix& fix : advice.fixes) {
    if (is_helpful(fix)) {
      const bool is_outdone = fix.id == "more_threads" && rank > 0 && more_readers_help(advice);
      helpful += wrapped(fmt::format("{}. {} [{}]", ++rank, message_of(fix), fix.id), 2, 3) +
                 (is_outdone ? "" : how_lines(fix));
    } else {
      others += wrapped(fmt::format("{} [{}]", message_of(fix), fix.id), 2, 2) +
                (std::ranges::count(advice.sizing.fix_ids, fix.id) > 0 && !advice.combination
                     ? how_lines(fix)
                     : "");
    }
  }
  std::vector<std::string> ids;
  std::ranges::transform(advice.not_tried, std::back_inserter(ids), &Warning::id);
  const char* none = advice.fixes.empty()
                         ? "No setting can help.\n"
                         : "None of the fixes that were tried was shown to help.\n";
  return style.bold(helpful.empty() ? none : "What to change, by measured gain (95% interval):\n") +
         helpful + combination_view(advice, unit) + lines_if_any({estimate_text(advice)}, 2) +
         (others.empty() ? "" : '\n' + style.bold("Not shown to help:\n") + others) +
         (ids.empty() ? ""
                      : style.dim(wrapped("Nothing to try for " + listed(ids, "or") + ".", 2)));
}

}  // namespace

std::string proof_text(const Advice& advice, const std::string& unit) {
  if (!advice.proof) {
    return "";
  }
  const auto& [stage, gain] = *advice.proof;
  if (gain.verdict != "helps" && gain.low < 1.05) {
    const bool tied = gain.verdict == "no_gain" && gain.next_stage != stage;
    return fmt::format("With {} made free, no gain could be shown: {}.{}", stage, gain_text(gain),
                       tied ? " " + next_text(gain) + " is as tight." : "");
  }
  if (gain.next_stage == stage || gain.next_stage == kCollate) {
    return fmt::format(
        "Proof: with {} made free, the rate rose {}, and no other stage held it back.", stage,
        gain_text(gain));
  }
  return fmt::format("Proof: with {} made free, the rate rose {}. Next is {}.", stage,
                     reaching_text(gain, unit), next_text(gain));
}

std::string combination_text(const Advice& advice, const std::string& unit) {
  if (!advice.combination) {
    return "";
  }
  const Gain& gain = advice.combination->gain;
  std::vector<std::string> ids;
  std::ranges::transform(advice.combination->steps, std::back_inserter(ids), &Fix::id);
  return fmt::format("{}: {}. Then {} is slowest.",
                     ids.size() == 1 ? "The best is " + ids.front() + " alone"
                                     : "The best combination is " + listed(ids),
                     reaching_text(gain, unit), next_text(gain));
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

std::string costly_items_text(const Advice& advice) {
  constexpr double kFarCostlier = 10;
  if (!advice.items || advice.items->costliest.empty()) {
    return "";
  }
  const ItemSurvey& items = *advice.items;
  std::vector<std::string> named;
  for (const CostlyItem& item : items.costliest) {
    if (item.seconds > kFarCostlier * items.median_seconds) {
      named.push_back(fmt::format("{} ({})", item.name, span_text(item.seconds)));
    }
  }
  if (named.empty()) {
    return "";
  }
  return fmt::format(
      "Of {} timed alone, the median takes {}. Far costlier, and likely to stall a batch: {}.",
      counted(static_cast<double>(items.items), "item"), span_text(items.median_seconds),
      listed(named));
}

std::string sustained_text(const Advice& advice) {
  if (!advice.sustained) {
    return "";
  }
  const SustainedRead& read = *advice.sustained;
  const std::string doubt =
      read.confirmed ? "" : " The reads could not be confirmed to come from storage.";
  if (!read.drop_after_seconds) {
    return fmt::format(
        "Storage read {}/s for {}, with no lasting drop. A burst credit may last longer.{}",
        bytes_text(read.last_bytes_per_second), span_text(read.seconds), doubt);
  }
  return fmt::format(
      "Storage slowed down after {}, from {}/s to a sustained {}/s. Plan with the second.{}",
      span_text(*read.drop_after_seconds), bytes_text(read.first_bytes_per_second),
      bytes_text(read.last_bytes_per_second), doubt);
}

std::string rent_text(const Sizing& sizing, const Analysis& analysis) {
  const std::string unit = analysis.unit();
  if (!sizing.now || !sizing.gpu_items_per_second) {
    return "";
  }
  std::string text =
      fmt::format("To keep {} ({} {}) 90% busy: {}.",
                  analysis.script ? "the step" : (sizing.emulated ? "the emulated GPU" : "the GPU"),
                  rate_text(*sizing.gpu_items_per_second), unit, sizing.now->summary);
  if (const std::optional<Needs>& after = sizing.after_fixes) {
    const bool faster = after->gpu_items_per_second > 1.05 * *sizing.gpu_items_per_second;
    text += fmt::format(" After {}{}: {}.", listed(sizing.fix_ids),
                        faster ? fmt::format(", with the GPU at {} {}",
                                             rate_text(after->gpu_items_per_second), unit)
                               : "",
                        after->summary);
  }
  return text;
}

std::string cluster_text(const Sizing& sizing) {
  if (!sizing.cluster || !sizing.cluster->now) {
    return "";
  }
  const ClusterSizing& cluster = *sizing.cluster;
  return fmt::format(
      "For {} with {}: {}.{}",
      cluster.hosts > 1 ? fmt::format("each of {} hosts", cluster.hosts) : "a host",
      counted(cluster.gpus_per_host, sizing.emulated ? "such emulated GPU" : "such GPU"),
      cluster.now->summary,
      cluster.after_fixes ? " After the fixes: " + cluster.after_fixes->summary + "." : "");
}

std::vector<Cells> needs_rows(const Sizing& sizing) {
  std::vector<Cells> rows{{""},
                          {"cores like these"},
                          {"vCPUs"},
                          {"loader workers there"},
                          {"disk, if not cached"},
                          {"reads a second"},
                          {"working memory, estimated"},
                          {"memory to cache the dataset"}};
  for (const auto& [name, needs] :
       {std::pair{"now", sizing.now}, {"after the fixes", sizing.after_fixes}}) {
    if (!needs) {
      continue;
    }
    const auto known = [](double amount, const std::string& text) {
      return amount > 0 ? text : "-";
    };
    const Cells cells{
        name,
        known(needs->cores.value_or(0),
              rate_text(needs->cores.value_or(0)) + (needs->extrapolated ? " (extrapolated)" : "")),
        known(needs->cores.value_or(0),
              fmt::format("{:.1f} to {:.1f}", needs->vcpus.low, needs->vcpus.high)),
        known(needs->cores.value_or(0), std::to_string(needs->workers)),
        known(needs->disk_bytes_per_second, bytes_text(needs->disk_bytes_per_second) + "/s"),
        known(needs->reads_per_second, rate_text(needs->reads_per_second)),
        bytes_text(needs->working_bytes.low) + " to " + bytes_text(needs->working_bytes.high),
        known(needs->cache_bytes, bytes_text(needs->cache_bytes))};
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].push_back(cells[row]);
    }
  }
  std::erase_if(
      rows, [](const Cells& row) { return std::ranges::count(row, "-") + 1 == std::ssize(row); });
  return sizing.now ? rows : std::vector<Cells>{};
}

std::string epoch_text(const Sizing& sizing) {
  if (!sizing.epoch_seconds) {
    return "";
  }
  std::vector<std::string> parts{span_text(*sizing.epoch_seconds) + " here"};
  if (sizing.epoch_seconds_after_fixes) {
    parts.push_back(span_text(*sizing.epoch_seconds_after_fixes) + " after the fixes");
  }
  if (sizing.epoch_seconds_fed && sizing.epoch_seconds_fed < sizing.epoch_seconds) {
    parts.push_back(span_text(*sizing.epoch_seconds_fed) + " with the GPU 90% busy");
  }
  return fmt::format("At these rates{} an epoch takes {}.",
                     sizing.emulated ? ", with the GPU emulated," : "", listed(parts));
}

std::string threads_text(const Advice& advice) {
  const Sizing& sizing = advice.sizing;
  if (!sizing.threads_enough || more_readers_help(advice)) {
    return "";
  }
  std::vector<std::string> lower;
  for (const ThreadStep& step : sizing.thread_steps) {
    if (step.threads < *sizing.threads_enough) {
      lower.push_back(fmt::format("{} on {} ({:.0f}% to {:.0f}%)", percent_text(1 - step.share),
                                  step.threads, 100 * (1 - step.high), 100 * (1 - step.low)));
    }
  }
  std::ranges::reverse(lower);
  const int enough = *sizing.threads_enough;
  return fmt::format(
      "On this machine, the fewest threads tried that reach 95% of the best rate: {}{}.{} To hold "
      "a job to that: "
      "{}.",
      enough,
      !sizing.thread_steps.empty() && enough == sizing.thread_steps.back().threads
          ? ", the most that were tried, so more may do better"
          : "",
      lower.empty() ? "" : " Stopping lower costs " + listed(lower) + ".",
      sizing.threads_are_inner
          ? thread_limit_text(enough)
          : fmt::format("num_workers={}, each with {}", enough, thread_limit_text(1)));
}

std::string advice_view(const Result& result, const Style& style) {
  const Advice& advice = *result.advice;
  const PointResult& point = result.points[advice.point];
  const Analysis& analysis = *point.analysis;
  const std::string unit = analysis.unit();
  std::vector<std::string> paragraphs{
      setup_lines(result, {advice.point}, style),
      verdict_line(point, result, style) +
          lines_if_any({part_text(analysis), best_text(point, result.points.size() == 1),
                        proof_text(advice, unit), costly_items_text(advice), sustained_text(advice),
                        analysis.script || analysis.bottleneck.resource == "network"
                            ? remedy_text(point, result)
                            : "",
                        units_text(analysis)}),
      fixes_view(advice, unit, style)};
  if (advice.sizing.now) {
    paragraphs.push_back(style.bold(wrapped(rent_text(advice.sizing, analysis))) +
                         lines_if_any({advice.sizing.caveat}) +
                         labelled_table(needs_rows(advice.sizing), "lrr", style));
    if (const std::string cluster = cluster_text(advice.sizing); !cluster.empty()) {
      paragraphs.push_back(wrapped(cluster));
    }
  } else {
    paragraphs.push_back(lines_if_any({advice.sizing.caveat}));
  }
  paragraphs.push_back(machines_view(result, style));
  paragraphs.push_back(lines_if_any(
      {epoch_text(advice.sizing), cache_text(analysis, result), threads_text(advice)}));
  std::erase(paragraphs, "");
  return join(paragraphs, "\n");
}

}  // namespace funnel
