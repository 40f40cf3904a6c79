#include "views/trace/step_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script.hpp"
#include "views/trace/step_timeline.hpp"

namespace funnel::reporting {

namespace {

// A smaller share would be shown as 0%.
constexpr double kVisibleShare = 0.005;

std::string cause_place_text(const IdleCause& cause) {
  if (cause.place.file.empty()) {
    const bool is_part = cause.part == "backward" || cause.part == "optimizer";
    return is_part && cause.kind != "sync" ? "the " + kind_text(cause.part) : cause.place.function;
  }
  const std::string line = fmt::format("{}:{}{}", without_folder(cause.place.file),
                                       cause.place.line, cause.line_is_exact ? "" : " or below");
  return cause.place.function == "<module>" ? line
                                            : fmt::format("{} ({})", cause.place.function, line);
}

std::string awaited_text(const IdleCause& cause) {
  if (mentions_any(cause.call, {"HtoD"})) {
    return "a blocking copy to the GPU";
  }
  if (cause.op == "aten::item" || cause.op == "aten::is_nonzero") {
    return cause.op == "aten::item" ? "reading a value, as .item() does," : "an if on a tensor";
  }
  if (cause.op == "aten::to" && mentions_any(cause.call, {"DtoH"})) {
    return "a copy to the host";
  }
  return cause.op.empty() ? cause.call : cause.op;
}

std::string idle_cause_text(const IdleCause& cause) {
  const std::string place = cause_place_text(cause);
  const bool has_frame = !cause.place.file.empty();
  std::string beneath = has_frame ? cause.inside : "";
  if (has_frame && (cause.part == "backward" || cause.part == "optimizer")) {
    beneath = "the " + kind_text(cause.part);
  }
  const auto at = [&](const char* word) {
    return (place.empty() ? "" : fmt::format(" {} {}", word, place)) +
           (beneath.empty() ? "" : ", inside " + beneath);
  };
  if (cause.kind == "launches") {
    const double kernels = std::round(cause.kernels_per_step.value_or(0));
    return (kernels > 1 ? "launching " + counted(kernels, "kernel") : "launching kernels") +
           at("from");
  }
  if (cause.kind == "sync") {
    const std::string where = place == cause.op ? "" : at("in");
    const std::string awaited = awaited_text(cause);
    return "after " + (where.empty() ? replaced(awaited, "does,", "does") : awaited) + where;
  }
  if (cause.kind == "host_code") {
    return "other host code" + at(has_frame || !cause.inside.empty() ? "in" : "before or in");
  }
  return kind_text(cause.kind) +
         (has_frame && cause.kind == "data_wait" ? ", most in " + place : "");
}

std::string gain_text(double seconds, double least) {
  const double gain = seconds / least;
  return gain < 100 ? fmt::format("{:.{}f}×", gain, gain < 10 ? 2 : 0) : "over 100×";
}

std::string remedy_line(const Remedy& remedy, const StepAnalysis& steps) {
  const std::string bound =
      remedy.least_seconds
          ? fmt::format(" Without it {} would take at least {}, a gain of at most {}.",
                        steps.steps > 0 ? "a step" : "all this", span_text(*remedy.least_seconds),
                        gain_text(steps.seconds, *remedy.least_seconds))
          : "";
  return fmt::format("For {} ({}): {}{}", kind_text(remedy.kind), percent_text(remedy.share),
                     remedy.message, bound);
}

Blocks cause_lines(const StepAnalysis& steps, std::size_t most) {
  const GpuTime& gpu = *steps.gpu;
  std::vector<NamedShare> lines{{"communication that nothing hides", gpu.communication},
                                {"copies that nothing hides", gpu.copies}};
  for (const IdleCause& cause : gpu.causes) {
    const std::string gain = cause.least_seconds
                                 ? " (up to " + gain_text(steps.seconds, *cause.least_seconds) + ")"
                                 : "";
    lines.push_back({idle_cause_text(cause) + gain, cause.share});
  }
  std::ranges::stable_sort(lines, std::greater{}, &NamedShare::share);
  Blocks blocks;
  for (const auto& [text, share] : lines) {
    if (blocks.size() < most && share >= 2 * kVisibleShare) {
      const std::string percent = fmt::format("{:.0f}%", 100 * share);
      blocks.emplace_back(Paragraph{percent + ' ' + replaced(text, "\n", " "),
                                    5 - std::min<std::size_t>(percent.size(), 4),
                                    percent.size() + 1});
    }
  }
  return blocks;
}

// "cuDNN 52%, cuBLAS 30%", or nothing.
std::string shares_text(const std::map<std::string, double>& shares, std::size_t most = 5) {
  std::vector<std::pair<std::string, double>> sorted(shares.begin(), shares.end());
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& one) { return one.second; });
  std::vector<std::string> parts;
  for (const auto& [name, share] : sorted) {
    if (share >= kVisibleShare && parts.size() < most) {
      parts.push_back(fmt::format("{} {:.0f}%", name, 100 * share));
    }
  }
  return join(parts, ", ");
}

std::string libraries_text(const GpuTime& gpu) {
  std::map<std::string, double> libraries;
  std::map<std::string, double> precisions;
  double on_tensor_cores = 0;
  double unknown = 0;
  for (const KernelGroup& group : gpu.libraries) {
    libraries[group.library] += group.share;
    precisions[group.precision] += group.share;
    on_tensor_cores += group.tensor_cores.value_or(false) ? group.share : 0;
    unknown += !group.tensor_cores && !group.precision.empty() ? group.share : 0;
  }
  precisions.erase("");
  std::string text = libraries.empty() ? "" : "Kernel time: " + shares_text(libraries) + ".";
  if (const std::string used = shares_text(precisions); !used.empty()) {
    text += " Matrix products and convolutions: " + used + ".";
    text += on_tensor_cores > 0
                ? fmt::format(" On tensor cores: {}{:.0f}%.",
                              unknown >= kVisibleShare ? "at least " : "", 100 * on_tensor_cores)
                : (unknown >= kVisibleShare ? "" : " None ran on tensor cores.");
  }
  return text;
}

std::string parts_text(const StepAnalysis& steps) {
  std::map<std::string, double> shares;
  for (std::size_t part = 0; part < kStepPartNames.size(); ++part) {
    shares[kind_text(kStepPartNames.at(part))] = steps.parts.at(part);
  }
  return shares_text(shares);
}

std::string operators_text(const StepAnalysis& steps) {
  std::map<std::string, double> shares;
  for (const auto& [name, share] : steps.operators) {
    shares[name] = share;
  }
  const std::string text = shares_text(shares, 3);
  return text.empty() ? "" : "Costliest operators: " + text + ".";
}

std::string extent_text(const StepAnalysis& steps) {
  std::string text =
      steps.steps == 0
          ? fmt::format("The trace marks no steps, and covers {}", span_text(steps.seconds))
          : fmt::format("A step takes {}, over {}", span_text(steps.seconds),
                        counted(steps.steps, "recorded step"));
  if (!steps.gpu) {
    return text + ".";
  }
  const GpuTime& gpu = *steps.gpu;
  text += gpu.device.empty() ? "" : ", on " + gpu.device;
  text += fmt::format(". It has {}, half of them under {}.",
                      counted(std::round(gpu.kernels_per_step), "kernel"),
                      span_text(gpu.median_kernel_seconds));
  if (gpu.devices > 1) {
    text += fmt::format(" Time counts as lost only when all {} GPUs are idle.", gpu.devices);
  }
  return text;
}

std::string overhead_text(const StepAnalysis& steps) {
  if (!steps.slowdown) {
    return "Recording slows the host, by an amount that a trace does not show. Unrecorded, the "
           "host's share is smaller.";
  }
  return *steps.slowdown < 1.02
             ? ""
             : fmt::format(
                   "Recording made a step {:.2f}× as long. These figures are with that "
                   "taken out.",
                   *steps.slowdown);
}

Table shares_table(const std::string& title, std::span<const NamedShare> shares) {
  Table table{{title, "share"}, "lr"};
  for (const auto& [name, share] : shares) {
    table.rows.push_back({name, percent_text(share)});
  }
  return table;
}

// A page has the timeline and every cause, and a terminal `most` of them.
Section causes_section(const StepAnalysis& steps, std::size_t most) {
  Figure timeline = step_timeline(steps);
  if (!steps.gpu) {
    return group(
        {timeline, details("The operators' time", {shares_table("operator", steps.operators)})});
  }
  timeline.brief = cause_lines(steps, most);
  if (!timeline.brief.empty()) {
    timeline.brief.insert(timeline.brief.begin(), Paragraph{"Where the GPU's time is lost:"});
  }
  Table causes{{"the GPU is idle", "of the time", "gain at most"}, "lrr"};
  for (const IdleCause& cause : steps.gpu->causes) {
    causes.rows.push_back(
        {idle_cause_text(cause), percent_text(cause.share),
         cause.least_seconds ? gain_text(steps.seconds, *cause.least_seconds) : ""});
  }
  return group({timeline, page_only("", {causes})});
}

Section kernel_details(const StepAnalysis& steps) {
  Table libraries{{"library", "precision", "tensor cores", "share"}, "lllr"};
  for (const KernelGroup& group : steps.gpu->libraries) {
    const char* cores = group.tensor_cores.value_or(false) ? "yes" : "no";
    libraries.rows.push_back({group.library, group.precision, group.tensor_cores ? cores : "",
                              percent_text(group.share)});
  }
  return details("The kernels' time", {Paragraph{"By part of the step: " + parts_text(steps) + "."},
                                       libraries, shares_table("operator", steps.operators),
                                       shares_table("kernel", steps.gpu->kernels)});
}

}  // namespace

std::string kind_text(const std::string& kind) {
  static const std::map<std::string, std::string> texts{
      {"data_wait", "waiting for data"}, {"sync", "synchronisations"},
      {"host_code", "other host code"},  {"queued", "launched work that does not start"},
      {"forward", "forward pass"},       {"backward", "backward pass"},
      {"optimizer", "optimiser"},        {"other", "the rest"}};
  const auto found = texts.find(kind);
  return found == texts.end() ? kind : found->second;
}

std::string step_headline(const StepAnalysis& steps) {
  if (!steps.gpu) {
    return "In a step: " + parts_text(steps) + ".";
  }
  const GpuTime& gpu = *steps.gpu;
  const double most_lost = std::max({gpu.communication, gpu.copies, gpu.data_wait, gpu.host});
  std::string reason = "It is the limit.";
  if (most_lost >= kStarvedShare && most_lost == gpu.host) {
    const bool is_held_up = !gpu.causes.empty() && gpu.causes.front().kind == "queued";
    reason = is_held_up ? "It is idle although it has work." : "The host cannot keep it fed.";
  } else if (most_lost >= kStarvedShare) {
    reason = most_lost == gpu.data_wait ? "It waits for data."
                                        : (most_lost == gpu.copies ? "It waits for copies."
                                                                   : "It waits for communication.");
  }
  if (gpu.busy_shares.size() < 2) {
    return fmt::format("The GPU computes {} of the time. {}", percent_text(gpu.compute), reason);
  }
  const auto [least, most] = std::ranges::minmax(gpu.busy_shares);
  const double any_works = gpu.compute + gpu.communication + gpu.copies;
  if (any_works - least > std::max(most_lost, kStarvedShare)) {
    reason = "The GPUs wait for each other.";
  }
  return fmt::format(
      "Some GPU computes {} of the time. {} Of the {}, the busiest works {} of the time, and the "
      "idlest {}.",
      percent_text(gpu.compute), reason, gpu.devices, percent_text(most), percent_text(least));
}

Section step_remedies(const StepAnalysis& steps, std::size_t most) {
  List list{"What to change:"};
  for (const Remedy& remedy : steps.gpu ? steps.gpu->remedies : std::vector<Remedy>()) {
    if (list.items.size() < most) {
      list.items.push_back(remedy_line(remedy, steps));
    }
  }
  return group({list});
}

Section step_evidence(const StepAnalysis& steps, std::size_t most) {
  if (!steps.gpu) {
    return group({Paragraph{operators_text(steps)},
                  sentences({extent_text(steps), overhead_text(steps)}),
                  causes_section(steps, most)});
  }
  return group({causes_section(steps, most), Paragraph{extent_text(steps)},
                Paragraph{libraries_text(*steps.gpu)}, Paragraph{overhead_text(steps)},
                kernel_details(steps)});
}

Section step_section(const StepAnalysis& steps, std::size_t most) {
  Section section{"Inside the step", {Paragraph{step_headline(steps)}}};
  if (steps.gpu) {
    section.add(step_remedies(steps, most));
    section.add(step_evidence(steps, most));
  } else {
    section.add(Paragraph{operators_text(steps)});
    section.add(page_only(
        "", {sentences({extent_text(steps), overhead_text(steps)}), causes_section(steps, most)}));
  }
  return section;
}

}  // namespace funnel::reporting
