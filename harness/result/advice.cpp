#include "result/advice.hpp"

#include <fmt/core.h>

#include "result/dataset_record.hpp"
#include "util/json_writing.hpp"
#include "util/text.hpp"

namespace funnel {

namespace {

Json gain_json(const std::optional<Gain>& gain) {
  Json json = Json::object();
  const Gain known = gain.value_or(Gain{});
  json["verdict"] = gain ? known.verdict : "failed";
  for (const auto& [key, value] : {std::pair{"measured_speedup", known.measured},
                                   {"low", known.low},
                                   {"high", known.high},
                                   {"predicted_speedup", known.predicted},
                                   {"items_per_second", known.items_per_second},
                                   {"cpu_share", known.cpu_share}}) {
    json[key] = gain ? Json(rounded(value)) : Json();
  }
  json["next_stage"] = null_if_unknown(known.next_stage);
  json["emulated"] = known.emulated;
  return json;
}

Json with_gain(Json json, const std::optional<Gain>& gain) {
  json.update(gain_json(gain));
  return json;
}

Json step_json(const Fix& fix) {
  return {{"id", fix.id},
          {"action", fix.action},
          {"changes", null_if_unknown(fix.changes)},
          {"settings", fix.settings},
          {"config", fix.config},
          {"code", fix.code},
          {"remark", null_if_unknown(fix.remark)}};
}

Json fix_json(const Fix& fix) {
  Json json = with_gain(step_json(fix), fix.gain);
  json["message"] = message_of(fix);
  return json;
}

Json range_json(const Range& range) {
  return {{"low", rounded(range.low)}, {"high", rounded(range.high)}};
}

Json needs_json(const std::optional<Needs>& needs) {
  if (!needs) {
    return nullptr;
  }
  return {{"message", needs->summary},
          {"gpu_items_per_second", rounded(needs->gpu_items_per_second)},
          {"workers", needs->workers},
          {"cores", rounded(needs->cores)},
          {"vcpus", needs->cores ? range_json(needs->vcpus) : Json()},
          {"extrapolated", needs->extrapolated},
          {"disk_bytes_per_second", null_if_unknown(rounded(needs->disk_bytes_per_second))},
          {"reads_per_second", null_if_unknown(rounded(needs->reads_per_second))},
          {"working_bytes", range_json(needs->working_bytes)},
          {"cache_bytes", null_if_unknown(rounded(needs->cache_bytes))},
          {"rent_vcpus", null_if_unknown(needs->rent_vcpus)},
          {"rent_gigabytes", null_if_unknown(needs->rent_gigabytes)}};
}

Json cluster_json(const ClusterSizing& cluster) {
  return {{"gpus_per_host", cluster.gpus_per_host},
          {"hosts", cluster.hosts},
          {"now", needs_json(cluster.now)},
          {"after_fixes", needs_json(cluster.after_fixes)}};
}

Json sizing_json(const Sizing& sizing) {
  const auto threads_json = [](const ThreadStep& step) {
    return Json{{"threads", step.threads},
                {"share", rounded(step.share)},
                {"low", rounded(step.low)},
                {"high", rounded(step.high)}};
  };
  return {{"cores_to_feed_gpu", sizing.now ? rounded(sizing.now->cores) : Json()},
          {"threads_enough", sizing.threads_enough},
          {"threads_are_inner", sizing.threads_are_inner},
          {"gpu_items_per_second", rounded(sizing.gpu_items_per_second)},
          {"emulated", sizing.emulated},
          {"caveat", sizing.caveat},
          {"now", needs_json(sizing.now)},
          {"after_fixes", needs_json(sizing.after_fixes)},
          {"fix_ids", sizing.fix_ids},
          {"cluster", sizing.cluster ? cluster_json(*sizing.cluster) : Json()},
          {"thread_steps", array_of(sizing.thread_steps, threads_json)},
          {"epoch_seconds", rounded(sizing.epoch_seconds)},
          {"epoch_seconds_after_fixes", rounded(sizing.epoch_seconds_after_fixes)},
          {"epoch_seconds_fed", rounded(sizing.epoch_seconds_fed)}};
}

Json sustained_json(const SustainedRead& read) {
  return {{"seconds", rounded(read.seconds)},
          {"first_bytes_per_second", rounded(read.first_bytes_per_second)},
          {"last_bytes_per_second", rounded(read.last_bytes_per_second)},
          {"drop_after_seconds", rounded(read.drop_after_seconds)},
          {"confirmed", read.confirmed}};
}

}  // namespace

std::string gain_text(const Gain& gain) {
  const auto factor = [](double ratio) {
    return ratio >= 10 ? with_commas(ratio) : fmt::format("{:.{}f}", ratio, ratio < 2 ? 2 : 1);
  };
  return fmt::format("{}× ({} to {})", factor(gain.measured), factor(gain.low), factor(gain.high));
}

std::string message_of(const Fix& fix) {
  std::string message = fix.action + ": ";
  if (!fix.gain) {
    return message + "the trial failed. " + fix.remark;
  }
  const std::string& verdict = fix.gain->verdict;
  message +=
      verdict == "helps"
          ? ""
          : (verdict == "no_gain" ? "no gain, " : (verdict == "hurts" ? "slower, " : "unclear, "));
  message +=
      gain_text(*fix.gain) + (fix.gain->emulated ? ", up to the emulated GPU's limit." : ".");
  if (verdict != "helps" && verdict != "hurts" && fix.gain->cpu_share < kNotableCpuShare) {
    message += fmt::format(" But it needs {:.0f}% less CPU time, and so fewer cores.",
                           100 * (1 - fix.gain->cpu_share));
  }
  if (!fix.changes.empty()) {
    message +=
        fix.changes == "pixels" ? " It changes the pixels." : " It changes the model's numbers.";
  }
  return message + (fix.remark.empty() ? "" : " " + fix.remark);
}

void add_advice_json(const Advice& advice, Json& funnel) {
  funnel["advised_point"] = advice.point;
  funnel["proof"] =
      advice.proof ? with_gain({{"stage", advice.proof->stage}}, advice.proof->gain) : Json();
  funnel["advice"] = array_of(advice.fixes, fix_json);
  funnel["not_tried"] = messages_json(advice.not_tried);
  funnel["combination"] =
      advice.combination ? with_gain({{"steps", array_of(advice.combination->steps, step_json)}},
                                     advice.combination->gain)
                         : Json();
  funnel["sizing"] = sizing_json(advice.sizing);
  if (advice.items) {
    funnel["item_times"] = item_times_json(*advice.items, advice.point);
  }
  funnel["sustained_read"] = advice.sustained ? sustained_json(*advice.sustained) : Json();
}

}  // namespace funnel
