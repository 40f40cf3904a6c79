#include "results/file/step_keys.hpp"

namespace funnel {

namespace {

void named_share_keys(Keys& keys, NamedShare& one) {
  keys("name", one.name);
  keys("share", one.share);
}

void named_span_keys(Keys& keys, NamedSpan& span) {
  keys("name", span.name);
  keys("start_seconds", span.start);
  keys("seconds", span.seconds);
}

void idle_cause_keys(Keys& keys, IdleCause& cause) {
  keys("kind", cause.kind);
  keys("name", cause.place.function, kNullIfEmpty);
  keys("file", cause.place.file, kNullIfEmpty);
  keys("line", cause.place.line, kNullIfEmpty);
  keys("line_is_exact", cause.line_is_exact);
  keys("share", cause.share);
  keys("least_step_seconds", cause.least_seconds);
  keys("kernels_per_step", cause.kernels_per_step);
  keys("part", cause.part);
  keys("inside", cause.inside, kNullIfEmpty);
  keys("operator", cause.op, kNullIfEmpty);
  keys("call", cause.call, kNullIfEmpty);
}

void gpu_time_keys(Keys& keys, GpuTime& gpu) {
  keys.derived("bound", [&gpu] { return gpu.bound(); });
  keys.nested("shares", gpu, [](Keys& own, GpuTime& shares) {
    for (const auto& [name, share] : kGpuShares) {
      own(name, shares.*share);
    }
  });
  keys.nested("causes", gpu.causes, idle_cause_keys);
  keys.nested("remedies", gpu.remedies, [](Keys& own, Remedy& remedy) {
    own("kind", remedy.kind);
    own("share", remedy.share);
    own("least_step_seconds", remedy.least_seconds);
    own("message", remedy.message);
  });
  keys("device", gpu.device, kNullIfEmpty);
  keys("devices", gpu.devices);
  keys("busy_shares", gpu.busy_shares);
  keys("kernels_per_step", gpu.kernels_per_step);
  keys("median_kernel_seconds", gpu.median_kernel_seconds);
  keys.nested("libraries", gpu.libraries, [](Keys& own, KernelGroup& group) {
    own("name", group.library);
    own("precision", group.precision, kNullIfEmpty);
    own("tensor_cores", group.tensor_cores);
    own("share", group.share);
  });
  keys.nested("kernels", gpu.kernels, named_share_keys);
  keys.nested("timeline", gpu.timeline, named_span_keys);
}

void step_time_keys(Keys& keys, StepAnalysis& steps) {
  keys("steps", steps.steps);
  keys("seconds", steps.seconds, kPositive | kRequired);
  keys("recording_slowdown", steps.slowdown);
  keys.nested("shares", steps, [](Keys& own, StepAnalysis& shares) {
    for (std::size_t part = 0; part < kStepPartNames.size(); ++part) {
      own(kStepPartNames.at(part), shares.parts.at(part));
    }
  });
  keys.nested("operators", steps.operators, named_share_keys);
  keys.nested("timeline", steps.timeline, named_span_keys);
}

}  // namespace

void step_keys(Keys& keys, std::optional<StepAnalysis>& steps) {
  if (keys.present(steps, "step_time")) {
    keys.nested("gpu_time", steps->gpu, gpu_time_keys);
    keys.nested("step_time", *steps, step_time_keys);
  }
  keys.fill({"gpu_time", "step_time"}, nullptr);
}

}  // namespace funnel
