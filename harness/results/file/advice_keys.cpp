#include "results/file/result_keys.hpp"

namespace funnel {

namespace {

void gain_keys(Keys& keys, Gain& gain) {
  const unsigned figure = gain.verdict == "failed" ? kNullIfEmpty : 0U;
  keys("verdict", gain.verdict);
  keys("measured_speedup", gain.measured, figure);
  keys("low", gain.low, figure);
  keys("high", gain.high, figure);
  keys("predicted_speedup", gain.predicted);
  keys("items_per_second", gain.items_per_second, figure);
  keys("cpu_share", gain.cpu_share, figure);
  keys("next_stage", gain.next_stage, kNullIfEmpty);
  keys("emulated", gain.emulated);
}

void step_keys(Keys& keys, Fix& fix) {
  keys("id", fix.id);
  keys("action", fix.action);
  keys("changes", fix.changes, kNullIfEmpty);
  keys("settings", fix.settings);
  keys("config", fix.config);
  keys("code", fix.code);
  keys("remark", fix.remark, kNullIfEmpty);
}

void fix_keys(Keys& keys, Fix& fix, bool of_script) {
  step_keys(keys, fix);
  Gain failed{.measured = 0, .verdict = "failed", .cpu_share = 0};
  gain_keys(keys, keys.present(fix.gain, "measured_speedup") ? *fix.gain : failed);
  keys.derived("message", [&] { return message_of(fix, of_script); });
}

void range_keys(Keys& keys, Range& range) {
  keys("low", range.low);
  keys("high", range.high);
}

void needs_keys(Keys& keys, Needs& needs) {
  keys("message", needs.summary);
  keys("gpu_items_per_second", needs.gpu_items_per_second);
  keys("workers", needs.workers);
  keys("cores", needs.cores);
  std::optional<Range> vcpus = needs.cores ? std::optional(needs.vcpus) : std::nullopt;
  keys.nested("vcpus", vcpus, range_keys);
  needs.vcpus = vcpus.value_or(Range{});
  keys("extrapolated", needs.extrapolated);
  keys("disk_bytes_per_second", needs.disk_bytes_per_second, kNullIfEmpty);
  keys("reads_per_second", needs.reads_per_second, kNullIfEmpty);
  keys.nested("working_bytes", needs.working_bytes, range_keys);
  keys("cache_bytes", needs.cache_bytes, kNullIfEmpty);
  keys("rent_vcpus", needs.rent_vcpus, kNullIfEmpty);
  keys("rent_gigabytes", needs.rent_gigabytes, kNullIfEmpty);
}

void running_keys(Keys& keys, Running& running) {
  keys("items_per_second", running.items_per_second);
  keys("usd_per_million_items", running.usd_per_million_items);
  keys("limit", running.limit);
  keys("extrapolated", running.extrapolated);
  keys("enough_memory", running.has_enough_memory);
}

void ranking_keys(Keys& keys, MachineRanking& ranking) {
  keys("gpu", ranking.gpu, kNullIfEmpty);
  keys("offered", ranking.offered);
  keys("remark", ranking.remark, kNullIfEmpty);
  keys.nested("ranked", ranking.ranked, [](Keys& own, RankedMachine& machine) {
    own("name", machine.offer.name);
    own("region", machine.offer.region, kNullIfEmpty);
    own("gpu", machine.offer.gpu);
    own("gpus", machine.offer.gpus);
    own("vcpus", machine.offer.vcpus);
    own("memory_bytes", machine.offer.memory_bytes);
    own("price_per_hour", machine.offer.usd_per_hour);
    own.nested("now", machine.now, running_keys);
    own.nested("after_fixes", machine.after_fixes, running_keys);
  });
}

void sizing_keys(Keys& keys, Sizing& sizing) {
  keys.derived("cores_to_feed_gpu", [&] { return sizing.now ? sizing.now->cores : std::nullopt; });
  keys("threads_enough", sizing.threads_enough);
  keys("threads_are_inner", sizing.threads_are_inner);
  keys("gpu_items_per_second", sizing.gpu_items_per_second);
  keys("emulated", sizing.emulated);
  keys("caveat", sizing.caveat);
  keys.nested("now", sizing.now, needs_keys);
  keys.nested("after_fixes", sizing.after_fixes, needs_keys);
  keys("fix_ids", sizing.fix_ids);
  keys.nested("cluster", sizing.cluster, [](Keys& own, ClusterSizing& cluster) {
    own("gpus_per_host", cluster.gpus_per_host);
    own("hosts", cluster.hosts);
    own.nested("now", cluster.now, needs_keys);
    own.nested("after_fixes", cluster.after_fixes, needs_keys);
  });
  keys.nested("machines", sizing.machines, ranking_keys);
  keys.nested("thread_steps", sizing.thread_steps, [](Keys& own, ThreadStep& step) {
    own("threads", step.threads);
    own("share", step.share);
    own("low", step.low);
    own("high", step.high);
  });
  keys("epoch_seconds", sizing.epoch_seconds);
  keys("epoch_seconds_after_fixes", sizing.epoch_seconds_after_fixes);
  keys("epoch_seconds_fed", sizing.epoch_seconds_fed);
}

}  // namespace

void advice_keys(Keys& keys, Advice& advice, bool of_script) {
  keys("advised_point", advice.point);
  keys.nested("proof", advice.proof, [](Keys& own, Proof& proof) {
    own("stage", proof.stage);
    gain_keys(own, proof.gain);
  });
  keys.nested("advice", advice.fixes,
              [of_script](Keys& own, Fix& fix) { fix_keys(own, fix, of_script); });
  keys.nested("not_tried", advice.not_tried, warning_keys);
  keys.nested("combination", advice.combination, [](Keys& own, Combination& combination) {
    own.nested("steps", combination.steps, step_keys);
    gain_keys(own, combination.gain);
  });
  keys("settled", advice.is_settled);
  keys.nested("estimate", advice.estimate, [](Keys& own, Estimate& estimate) {
    own("function", estimate.function);
    own("halved_speedup", estimate.halved);
    own("free_speedup", estimate.free);
    own("next", estimate.next);
  });
  keys.nested("sizing", advice.sizing, sizing_keys);
  keys.nested("sustained_read", advice.sustained, [](Keys& own, SustainedRead& read) {
    own("seconds", read.seconds);
    own("first_bytes_per_second", read.first_bytes_per_second);
    own("last_bytes_per_second", read.last_bytes_per_second);
    own("drop_after_seconds", read.drop_after_seconds);
    own("confirmed", read.confirmed);
  });
}

}  // namespace funnel
