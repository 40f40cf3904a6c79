#include "targets/pipeline/ranks/messages.hpp"

#include "targets/pipeline/process/serialise.hpp"

namespace funnel {

// NOLINTBEGIN(misc-use-anonymous-namespace,bugprone-macro-parentheses): found by argument lookup
FUNNEL_SERIALISE(Assignment, point, run, most_seconds, time_items)
FUNNEL_SERIALISE(Order, kind, assignments, order_seed, votes)
FUNNEL_SERIALISE(PointOutline, axes, stages, parameters)
FUNNEL_SERIALISE(Machine, hostname, instance_type, cpu_model, kernel, boot_id, host_cpus,
                 affinity_cpus, physical_cores, cpu_quota, quota_period_seconds, usable_cores,
                 memory_bytes, available_bytes)
FUNNEL_SERIALISE(RankInfo, build, machine, cpus, quota_group, gpus)
// NOLINTEND(misc-use-anonymous-namespace,bugprone-macro-parentheses)

Message encode_order(const Order& order) { return Json::to_msgpack(order); }
Order decode_order(const Message& message) { return Json::from_msgpack(message); }

Message encode_outline(const Outline& outline) { return Json::to_msgpack(outline); }
Outline decode_outline(const Message& message) { return Json::from_msgpack(message); }

Message encode_rank_infos(const std::vector<RankInfo>& rank_infos) {
  return Json::to_msgpack(rank_infos);
}

std::vector<RankInfo> decode_rank_infos(const Message& message) {
  return Json::from_msgpack(message);
}

}  // namespace funnel
