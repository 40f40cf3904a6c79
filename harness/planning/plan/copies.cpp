#include "planning/plan/copies.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace funnel {

namespace {

// A copy to a device serves the stage after it, and one from a device the stage before it.
const ResolvedEntry* served_by(const std::vector<ResolvedEntry>& entries, std::size_t copy) {
  const bool to_device = entries[copy].descriptor->traits.gives_memory == FUNNEL_MEMORY_DEVICE;
  const std::size_t index = to_device ? copy + 1 : copy - 1;
  return index < entries.size() ? &entries[index] : nullptr;
}

bool runs_on_cpu(const ResolvedEntry& entry) {
  const funnel_traits& traits = entry.descriptor->traits;
  return traits.role == FUNNEL_ROLE_BATCH && traits.resource == FUNNEL_RESOURCE_CPU &&
         traits.takes_memory != FUNNEL_MEMORY_DEVICE && traits.gives_memory != FUNNEL_MEMORY_DEVICE;
}

}  // namespace

std::optional<Warning> settle_copies(std::vector<ResolvedEntry>& entries) {
  std::vector<ResolvedEntry> kept;
  std::vector<std::string> left_out;
  std::string reason;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    ResolvedEntry& entry = entries[index];
    const ResolvedEntry* served = entry.only_copies() ? served_by(entries, index) : nullptr;
    if (served != nullptr && !entry.number("device")) {
      entry.spec.device = served->spec.device;
    }
    const std::optional<std::string>& unavailable = entry.descriptor->unavailable;
    if (entry.may_be_left_out() && (unavailable || (served != nullptr && runs_on_cpu(*served)))) {
      left_out.push_back(entry.spec.name);
      reason = unavailable ? *unavailable : served->spec.name + " runs on the CPU";
    } else {
      kept.push_back(entry);
    }
  }
  if (left_out.empty()) {
    return std::nullopt;
  }
  if (kept.empty()) {
    throw Error(ErrorKind::unavailable,
                fmt::format("{}: {} cannot run here: {}", entries.front().origin.place,
                            listed(left_out), reason));
  }
  entries = std::move(kept);
  return Warning{kCopiesLeftOut, fmt::format("{} {} left out: {}.", listed(left_out),
                                             left_out.size() == 1 ? "is" : "are", reason)};
}

}  // namespace funnel
