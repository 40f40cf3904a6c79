#include "views/sweep/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"

namespace funnel::reporting {

std::string share_text(double share) {
  if (share > 0.995 && share < 1) {
    return ">99%";
  }
  return share < 0.0095 ? "<1%" : percent_text(share);
}

Reading reading_of(const Throughput& measured) {
  return {measured.items_per_second, measured.low, measured.high};
}

std::string interval_text(const Throughput& measured) {
  return measured.low && measured.high
             ? rate_text(*measured.low) + " to " + rate_text(*measured.high)
             : "none";
}

std::string measured_text(const Analysis& analysis) {
  return rate_text(analysis.measured.items_per_second) + analysis.emulation_mark();
}

std::string predicted_text(const Analysis& analysis) {
  return analysis.predicted > 0 ? fmt::format("{} ({:+.1f}%)", rate_text(analysis.predicted),
                                              analysis.prediction_error() * 100)
                                : "";
}

Params distinguishing(const Params& params, const Result& result) {
  Params differing = params;
  std::erase_if(differing, [&](const auto& param) {
    return std::ranges::all_of(result.points, [&](const PointResult& point) {
      const auto same = point.params.find(param.first);
      return same != point.params.end() && same->second == param.second;
    });
  });
  return differing;
}

std::string resource_label(const Limit& limit) {
  static const std::map<std::string, std::string> labels{
      {"cpu", "CPU"}, {"gpu", "GPU"}, {"pcie", "PCIe"}, {"wait", "waiting"}};
  const auto label = labels.find(limit.resource);
  return (limit.emulated ? "emulated " : "") +
         (label == labels.end() ? limit.resource : label->second);
}

std::string slowest_text(const Analysis& analysis) {
  const Bottleneck& bottleneck = analysis.bottleneck;
  return fmt::format(
      "{} ({}){}", bottleneck.stage, resource_label(analysis.limits.front()),
      bottleneck.tied_with.empty() ? "" : ", tied with " + listed(bottleneck.tied_with));
}

std::string speed_text(const StageCost& stage) {
  if (const std::optional<double> tflops = stage.tflops()) {
    return fmt::format("{:.3g} TFLOP/s", *tflops);
  }
  const std::optional<double> gigabytes = stage.gigabytes_per_second();
  return gigabytes ? fmt::format("{:.3g} GB/s", *gigabytes) : "";
}

std::string settings_text(const PointResult& point, const Result& result) {
  Params settings = point.params;
  std::erase_if(settings, [&](const auto& param) { return point.workload.contains(param.first); });
  return params_text(settings, threads_in(result));
}

std::string slowest_stage(const Analysis& analysis) {
  return analysis.bottleneck.stage +
         (analysis.is_explained() && analysis.limits.front().emulated ? " (emulated)" : "");
}

std::string slowest_if_known(const Analysis& analysis) {
  return analysis.is_explained() ? slowest_text(analysis) : "";
}

std::string stage_name(const StageCost& stage) {
  return stage.record.name + (stage.record.emulated ? " (emulated)" : "");
}

std::string absence_text(const PointResult& point) {
  if (!point.failure) {
    return point.forecast ? "not run; predicted " + rate_text(point.forecast->items_per_second) +
                                (point.forecast->emulated ? " (emulated)" : "")
                          : "not run";
  }
  return point.failure->out_of_memory ? "out of memory" : "failed";
}

std::string at_text(const Params& params, ThreadsAre kind) {
  return params.empty() ? "" : " at " + params_text(params, kind);
}

std::string at_text(const Params& params, const Result& result) {
  return at_text(telling_params(params, result), threads_in(result));
}

std::string first_sentence(const std::string& text) {
  std::string sentence = text.substr(0, std::min(text.find(". "), text.find('\n')));
  sentence.erase(sentence.find_last_not_of(".:") + 1);
  return sentence.empty() ? "" : sentence + '.';
}

double longest_stage(const Analysis& analysis) {
  return analysis.stages.empty() ? 0 : std::ranges::max(analysis.stages, {}, &StageCost::wall).wall;
}

}  // namespace funnel::reporting
