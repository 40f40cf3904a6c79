#include "core/trace/idle_causes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <tuple>

#include "core/trace/remedies.hpp"
#include "core/trace/replay.hpp"

namespace funnel {

namespace {

constexpr std::size_t kMostCauses = 8;
constexpr double kLeastCauseShare = 0.002;

// A function's launches are one cause, but each synchronisation is one by itself.
using CauseKey = std::tuple<GpuUse, std::string_view, std::string_view, StepPart, int, NameId>;

CauseKey key_of(GpuUse kind, const Context& context) {
  static const CodePlace nowhere;
  const CodePlace* place = context.function != nullptr ? context.function : context.inside;
  place =
      place == nullptr || kind == GpuUse::data_wait || kind == GpuUse::queued ? &nowhere : place;
  if (kind == GpuUse::sync) {
    return {kind, place->file, place->function, context.part, context.line, context.op};
  }
  const bool has_parts = kind == GpuUse::launches || kind == GpuUse::host_code;
  return {kind, place->file, place->function, has_parts ? context.part : StepPart::other, 0, 0};
}

using SecondsByContext = std::map<ContextId, double>;

// Keeps those of the contexts that have the costliest value of something.
template <typename Get>
void narrow_to_costliest(SecondsByContext& seconds, const Contexts& contexts, const Get& get) {
  std::map<decltype(get(Context{})), double> sums;
  for (const auto& [id, own] : seconds) {
    sums[get(contexts[id])] += own;
  }
  const auto costliest =
      std::ranges::max_element(sums, {}, [](const auto& sum) { return sum.second; })->first;
  std::erase_if(seconds, [&](const auto& one) { return get(contexts[one.first]) != costliest; });
}

std::string inside_text(const CodePlace* inside) {
  if (inside == nullptr || inside->file.empty()) {
    return inside == nullptr ? "" : inside->function;
  }
  return fmt::format("{} in {}", inside->function,
                     std::filesystem::path(inside->file).filename().string());
}

IdleCause cause_from(GpuUse kind, SecondsByContext seconds, const Contexts& contexts,
                     const Trace& trace) {
  // Older traces have stacks only within operators.
  const auto has_no_frame = [&](const auto& one) {
    return contexts[one.first].function == nullptr;
  };
  if (!std::ranges::all_of(seconds, has_no_frame)) {
    std::erase_if(seconds, has_no_frame);
  }
  narrow_to_costliest(seconds, contexts, [](const Context& one) {
    return std::pair(one.function == nullptr ? "" : one.function->file, one.line);
  });
  narrow_to_costliest(seconds, contexts,
                      [](const Context& one) { return inside_text(one.inside); });
  narrow_to_costliest(seconds, contexts, [](const Context& one) { return one.op; });
  const Context& context = contexts[std::ranges::max_element(seconds, {}, [](const auto& one) {
                                      return one.second;
                                    })->first];
  IdleCause cause{.kind = kGpuUseNames.at(static_cast<std::size_t>(kind)),
                  .line_is_exact = context.line_is_exact,
                  .inside = inside_text(context.inside),
                  .op = trace.names[context.op],
                  .call = trace.names[context.call],
                  .part = kStepPartNames.at(static_cast<std::size_t>(context.part))};
  if (context.function != nullptr) {
    cause.place = {context.function->function, context.function->file, context.line};
  } else {
    cause.place.function = cause.inside.empty() ? cause.op : cause.inside;
  }
  return cause;
}

// What a step would take after a change, by how much shorter the replay gets.
class Bounds {
 public:
  Bounds(const Timeline& timeline, double step_seconds)
      : replay_(timeline), as_it_is_(replay_.seconds_with({})), step_seconds_(step_seconds) {}

  [[nodiscard]] std::optional<double> without(GpuUse kind, const std::vector<bool>* only_at) const {
    if (kind == GpuUse::compute || kind == GpuUse::queued || as_it_is_ <= 0) {
      return std::nullopt;
    }
    return step_seconds_ * std::clamp(replay_.seconds_with({kind, only_at}) / as_it_is_, 0.0, 1.0);
  }

 private:
  Replay replay_;
  double as_it_is_;
  double step_seconds_;
};

void add_remedies(const std::map<GpuUse, double>& shares, const Bounds& bounds,
                  StepAnalysis& steps) {
  GpuTime& gpu = *steps.gpu;
  for (const auto& [kind, share] : shares) {
    const std::string message = remedy_for(kind, gpu);
    if (share < kNotableIdleShare || message.empty()) {
      continue;
    }
    std::optional<double> least = bounds.without(kind, nullptr);
    // The host may wait for a collective in ways that no event shows, such as by polling.
    if (kind == GpuUse::communication && least) {
      least = std::min(*least, steps.seconds * (1 - share));
    }
    gpu.remedies.push_back(
        {kGpuUseNames.at(static_cast<std::size_t>(kind)), share, least, message});
  }
}

}  // namespace

void explain_gpu_time(std::span<const GpuStretch> stretches, const Timeline& timeline,
                      const Contexts& contexts, const Trace& trace, StepAnalysis& steps) {
  GpuTime& gpu = *steps.gpu;
  const double all = stretches.back().end - stretches.front().start;
  std::map<GpuUse, double> shares;
  std::map<GpuUse, SecondsByContext> gaps;
  for (const GpuStretch& stretch : stretches) {
    shares[stretch.kind] += stretch.seconds() / all;
    if (stretch.kind >= GpuUse::data_wait) {
      gaps[stretch.kind][stretch.blamed] += stretch.seconds();
    }
  }
  for (const auto& [kind, share] : shares) {
    gpu.*kGpuShares.at(std::min(static_cast<std::size_t>(kind), kGpuShares.size() - 1)).second +=
        share;
  }

  std::map<CauseKey, SecondsByContext> groups;
  std::map<CauseKey, double> group_shares;
  for (const auto& [kind, by_context] : gaps) {
    for (const auto& [id, seconds] : by_context) {
      const CauseKey key = key_of(kind, contexts[id]);
      groups[key][id] = seconds;
      group_shares[key] += seconds / all;
    }
  }
  std::vector<std::pair<CauseKey, double>> largest(group_shares.begin(), group_shares.end());
  std::erase_if(largest, [](const auto& group) { return group.second < kLeastCauseShare; });
  std::ranges::stable_sort(largest, std::greater{}, [](const auto& one) { return one.second; });
  largest.resize(std::min(largest.size(), kMostCauses));

  const Bounds bounds(timeline, steps.seconds);
  for (const auto& [key, share] : largest) {
    const GpuUse kind = std::get<GpuUse>(key);
    std::vector<bool> belongs(contexts.size());
    for (ContextId id = 0; id < belongs.size(); ++id) {
      belongs[id] = key_of(kind, contexts[id]) == key;
    }
    IdleCause& cause = gpu.causes.emplace_back(cause_from(kind, groups[key], contexts, trace));
    cause.share = share;
    if (kind == GpuUse::launches) {
      const auto kernels = std::ranges::count_if(timeline.gpu, [&](const GpuWork& work) {
        return belongs[work.context] && work.kind == GpuUse::compute &&
               work.start >= stretches.front().start && work.start < stretches.back().end;
      });
      cause.kernels_per_step = static_cast<double>(kernels) / std::max(steps.steps, 1);
    }
    cause.least_seconds = bounds.without(kind, &belongs);
  }
  add_remedies(shares, bounds, steps);
  std::ranges::stable_sort(gpu.remedies, std::greater{}, &Remedy::share);
}

}  // namespace funnel
