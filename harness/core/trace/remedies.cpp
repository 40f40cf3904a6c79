#include "core/trace/remedies.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace funnel {

namespace {

constexpr const char* kPinnedCopies =
    "Copy from pinned memory without waiting: pin_memory=True in the loader, and "
    "non_blocking=True in .to().";

const char* remedy_for_launches(const IdleCause& cause) {
  return cause.part == "optimizer"
             ? "Give the optimiser fused=True, or else foreach=True."
             : "Launch fewer kernels: use torch.compile, CUDA graphs (mode=\"reduce-overhead\"), "
               "or a larger batch.";
}

const char* remedy_for_sync(const IdleCause& cause) {
  if (mentions_any(cause.call, {"HtoD"}) ||
      (cause.op == "aten::to" && !mentions_any(cause.call, {"DtoH"}))) {
    return kPinnedCopies;
  }
  if (cause.op.empty()) {
    return "Leave out the call that waits for the GPU, or make it less often.";
  }
  if (mentions_any(cause.op,
                   {"nonzero", "index", "masked_select", "unique", "repeat_interleave"})) {
    return "Let neither an if nor a shape depend on a value on the GPU: use torch.where or a mask.";
  }
  return "Read values such as the loss less often: add them up on the GPU, and read the sum every "
         "100 steps.";
}

const char* remedy_for_host_code(const IdleCause& cause) {
  return mentions_any(cause.call, {"Malloc", "HostAlloc"})
             ? "Memory is being allocated: record later steps, or keep the shapes the same."
             : "Make that code cheaper, run it less often, or move it to the loader's workers.";
}

const char* remedy_for_compute(const GpuTime& gpu) {
  double in_fp32 = 0;
  for (const KernelGroup& group : gpu.libraries) {
    in_fp32 += group.precision == "fp32" && group.tensor_cores == false ? group.share : 0;
  }
  return gpu.compute >= 0.7 && in_fp32 >= 0.2 ? "Try mixed precision with torch.autocast, to use "
                                                "the tensor cores. It changes the numbers."
                                              : "";
}

}  // namespace

std::string remedy_for(GpuUse kind, const GpuTime& gpu) {
  const char* (*remedy)(const IdleCause&) = remedy_for_host_code;
  switch (kind) {
    case GpuUse::compute:
      return remedy_for_compute(gpu);
    case GpuUse::communication:
      return "Give each rank a larger batch, or accumulate gradients under no_sync(). Funnel names "
             "a slow rank if it is given every rank's trace.";
    case GpuUse::copies:
      return std::string(kPinnedCopies) + " Copy on a stream of its own, and send uint8.";
    case GpuUse::data_wait:
      return "Speed up the loader, as with more workers. funnel advise tries the fixes.";
    case GpuUse::queued:
      return "Look for another process on the GPU, or a stream that waits for an event. The trace "
             "may also lack some kernels.";
    case GpuUse::launches:
      remedy = remedy_for_launches;
      break;
    case GpuUse::sync:
      remedy = remedy_for_sync;
      break;
    default:
      break;
  }
  std::vector<std::string> messages;
  for (const IdleCause& cause : gpu.causes) {
    if (cause.kind == kGpuUseNames.at(static_cast<std::size_t>(kind)) &&
        (messages.empty() || cause.share >= kNotableIdleShare) &&
        std::ranges::count(messages, remedy(cause)) == 0) {
      messages.emplace_back(remedy(cause));
    }
  }
  return messages.empty() ? remedy({}) : join(messages, " ");
}

}  // namespace funnel
