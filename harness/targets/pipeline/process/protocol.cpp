#include "targets/pipeline/process/protocol.hpp"

#include <new>

#include "base/error.hpp"
#include "targets/pipeline/engine/measure.hpp"
#include "targets/pipeline/plugin_check/plugin_facts.hpp"
#include "targets/pipeline/plugin_host/library.hpp"
#include "targets/pipeline/plugin_host/stage.hpp"
#include "targets/pipeline/process/serialise.hpp"

// NOLINTBEGIN(misc-use-anonymous-namespace,bugprone-macro-parentheses): found by argument lookup
FUNNEL_SERIALISE(funnel_traits, struct_size, role, resource, flags, takes_kinds, takes_memory,
                 gives_kind, gives_memory)
FUNNEL_SERIALISE(funnel_buffer, struct_size, kind, dtype, layout, memory, device, rank, shape)

namespace funnel {

FUNNEL_SERIALISE(ParamSpec, name, type, help, fallback, choices, min, max, flags)
FUNNEL_SERIALISE(Descriptor, library, stage, backend, help, priority, traits, params,
                 describes_input, unavailable)
FUNNEL_SERIALISE(StageSpec, name, stage, backend, library, params, device, workers, inner_threads,
                 input_is_generated, replayed, wanted_kinds, traits, input, output)
FUNNEL_SERIALISE(LaneSpec, first, end, workers, batch, queue)
FUNNEL_SERIALISE(MeasureSettings, max_seconds, extend, timeout_seconds, precision_percent, seed,
                 least_rounds, survey, time_items)
FUNNEL_SERIALISE(Share, rank, ranks, ranks_on_host, fresh_seed)
FUNNEL_SERIALISE(Environment, batch_size, image_size, dataset_path, config_dir, usable_cores,
                 quota_period_seconds, available_bytes, share, measure)
FUNNEL_SERIALISE(PointSpec, environment, stages, lanes)
FUNNEL_SERIALISE(Warning, id, message)
FUNNEL_SERIALISE(SkippedItem, path, stage, reason)
FUNNEL_SERIALISE(Spread, min, p10, median, p90, max)
FUNNEL_SERIALISE(LargeItem, path, bytes)
FUNNEL_SERIALISE(HeaderSample, items, unreadable, formats, progressive_jpegs, width, height, pixels)
FUNNEL_SERIALISE(DatasetProfile, bytes, largest, sample)
FUNNEL_SERIALISE(DatasetInfo, items, total_bytes, median_bytes, median_width, median_height,
                 fingerprint, cache, time_both_caches, cache_is_unmanaged, ignores_path, profile)
FUNNEL_SERIALISE(SizeSums, bytes, squares, byte_seconds)
FUNNEL_SERIALISE(Tally, items, passed, wall, cpu, run_queue, stolen, device, window_items,
                 window_seconds, counters, part_seconds, sizes)
FUNNEL_SERIALISE(StageRound, solo, loaded)
FUNNEL_SERIALISE(PipelineRound, items, seconds, cpu_seconds, cpu_items, run_queue_seconds,
                 source_seconds, source_items, untimed_seconds, item_bytes)
FUNNEL_SERIALISE(Round, stages, pipeline, lone, other_cache, reference_seconds, elapsed_seconds)
FUNNEL_SERIALISE(CostlyItem, name, seconds)
FUNNEL_SERIALISE(ItemSurvey, items, median_seconds, costliest)
FUNNEL_SERIALISE(Latency, batches, median, p99)
FUNNEL_SERIALISE(StageRecord, name, stage, backend, lane, workers, inner_threads, device, resource,
                 source, batch, emulated, to_host, facts, latency)
FUNNEL_SERIALISE(Load, steal_cores, other_cores, throttled_share, own_cores)
FUNNEL_SERIALISE(GpuState, bus_id, utilization_percent, sm_clock_mhz, max_sm_clock_mhz,
                 memory_clock_mhz, memory_used_bytes, memory_total_bytes, throttle_bits,
                 pcie_generation, pcie_width, max_pcie_generation, max_pcie_width, processes,
                 own_processes)
FUNNEL_SERIALISE(RequestCounts, sent, failed, timed_out, unsent, error)
FUNNEL_SERIALISE(RequestRecord, counts, rate, latencies, worker_seconds, awaiting_seconds,
                 paused_seconds, starved_share, cpu_share, late_share)
FUNNEL_SERIALISE(Measurement, stages, rounds, precise, dataset, skipped, warnings, load, gpus,
                 sample_shape, survey, helper_process_bytes, requests)
FUNNEL_SERIALISE(Trial, point, files, watch_memory)
FUNNEL_SERIALISE(Damage, bytes, first_offset, buffer_bytes)
FUNNEL_SERIALISE(Leak, bytes, calls)
FUNNEL_SERIALISE(Observations, calls, skipped, skip_reason, changed_input, unwritten, overrun,
                 wrong_shape, leak, input_unseen, output_unseen, memory_unseen)
// NOLINTEND(misc-use-anonymous-namespace,bugprone-macro-parentheses)

namespace {

// MessagePack, since paths need not be UTF-8.
Message encode(const Json& json) { return Json::to_msgpack(json); }

Json carry_out(const Json& request, Peers& peers) {
  if (request.contains("describe")) {
    return describe_library(request["describe"]);
  }
  if (request.contains("describe_input")) {
    auto spec = request["describe_input"].get<StageSpec>();
    describe_stage_input(spec, request["environment"]);
    return spec;
  }
  if (request.contains("configure")) {
    auto spec = request["configure"].get<StageSpec>();
    configure_stage(spec, request["environment"]);
    return spec;
  }
  if (request.contains("trial")) {
    return run_trial(request["trial"]);
  }
  if (request.contains("set_up")) {
    return facts_after_set_up(request["set_up"], request["environment"]);
  }
  if (request.contains("loaded_files")) {
    return loaded_shared_objects();
  }
  const auto points = request["measure"].get<std::vector<PointSpec>>();
  return measure(points, points.front().environment.share.ranks > 1 ? &peers : nullptr);
}

Error error_in(const Json& json) { return {json["kind"], json["message"], json["stage"]}; }

Json value_of(const Message& reply) {
  const Json json = Json::from_msgpack(reply);
  if (!json.contains("value")) {
    throw error_in(json);
  }
  return json["value"];
}

}  // namespace

Message describe_request(const std::string& library) { return encode({{"describe", library}}); }

Message describe_input_request(const StageSpec& spec, const Environment& environment) {
  return encode({{"describe_input", spec}, {"environment", environment}});
}

Message configure_request(const StageSpec& spec, const Environment& environment) {
  return encode({{"configure", spec}, {"environment", environment}});
}

Message measure_request(std::span<const PointSpec> points) {
  return encode({{"measure", std::vector(points.begin(), points.end())}});
}

Message trial_request(const Trial& trial) { return encode({{"trial", trial}}); }

Message set_up_request(const StageSpec& spec, const Environment& environment) {
  return encode({{"set_up", spec}, {"environment", environment}});
}

Message loaded_files_request() { return encode({{"loaded_files", true}}); }

Message measure_reply_of(const std::vector<Measurement>& measurements) {
  return encode({{"value", measurements}});
}

Message failure_reply_of(const Error& error) {
  return encode({{"kind", error.kind()}, {"message", error.what()}, {"stage", error.stage()}});
}

Error failure_in(const Message& reply) { return error_in(Json::from_msgpack(reply)); }

Message answer(const Message& request, Peers& peers) {
  try {
    return encode({{"value", carry_out(Json::from_msgpack(request), peers)}});
  } catch (const Error& error) {
    return failure_reply_of(error);
  } catch (const std::bad_alloc&) {
    return failure_reply_of({ErrorKind::out_of_memory, "out of memory"});
  } catch (const std::exception& error) {
    return failure_reply_of({ErrorKind::failed, error.what()});
  }
}

Descriptor describe_reply(const Message& reply) { return value_of(reply); }
StageSpec stage_reply(const Message& reply) { return value_of(reply); }
std::vector<Measurement> measure_reply(const Message& reply) { return value_of(reply); }
Observations trial_reply(const Message& reply) { return value_of(reply); }
Facts set_up_reply(const Message& reply) { return value_of(reply); }
std::vector<std::string> loaded_files_reply(const Message& reply) { return value_of(reply); }

}  // namespace funnel
