#include "targets/pipeline/ranks/rank_group.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "system/gpu/nvml.hpp"
#include "system/machine/affinity.hpp"
#include "system/machine/cpu_quota.hpp"
#include "targets/pipeline/ranks/messages.hpp"

namespace funnel {

namespace {

constexpr const char* kVisibleGpus = "CUDA_VISIBLE_DEVICES";

std::vector<std::string> visible_gpus() {
  std::vector<std::string> gpus;
  if (const char* listed = std::getenv(kVisibleGpus)) {
    gpus = split(listed, ',');
    // CUDA reads no further than an entry that is not valid.
    gpus.erase(
        std::ranges::find_if(
            gpus, [](const std::string& gpu) { return gpu.empty() || gpu.starts_with('-'); }),
        gpus.end());
  } else if (const std::unique_ptr<Nvml> nvml = Nvml::open()) {
    for (const std::size_t count = nvml->devices().size(); gpus.size() < count;) {
      gpus.push_back(std::to_string(gpus.size()));
    }
  }
  return gpus;
}

RankInfo own_rank_info(const std::string& build) {
  const std::vector<int> cpus = allowed_cpus();
  RankInfo own{build, read_machine(), {cpus.begin(), cpus.end()}, 0, visible_gpus()};
  struct stat folder{};
  if (const auto quota = find_cpu_quota(system_root());
      quota && stat(quota->cgroup.c_str(), &folder) == 0) {
    own.quota_group = folder.st_ino;
  }
  return own;
}

}  // namespace

RankGroup::RankGroup(std::unique_ptr<Transport> transport, std::string launcher)
    : world_(std::move(transport)), launcher_(std::move(launcher)) {}

void RankGroup::introduce(const std::string& build) {
  std::vector<RankInfo> all;
  for (const Message& message : world_.gather(encode_rank_infos({own_rank_info(build)}))) {
    const RankInfo& other = all.emplace_back(decode_rank_infos(message).front());
    if (other.build != build) {
      reject(fmt::format("rank {} on {} runs Funnel {}, and rank 0 runs {}.", all.size() - 1,
                         other.machine.hostname, other.build, build));
    }
  }
  if (world_.leads()) {
    world_.announce(encode_rank_infos(all));
  } else {
    all = decode_rank_infos(world_.listen());
  }
  ranks_ = place_ranks(all);
  std::vector<std::string> hosts;
  hosts.reserve(ranks_.size());
  for (const Rank& rank : ranks_) {
    hosts.push_back(rank.machine.hostname);
  }
  world_.name_hosts(std::move(hosts));
}

void RankGroup::attend(Supervisor& supervisor) {
  Variables variables = without_launchers(own_variables());
  if (!own().gpu.empty()) {
    variables[kVisibleGpus] = own().gpu;
  }
  RankHooks hooks{.ranks_on_host = planning_environment().share.ranks_on_host,
                  .pulse = [this] { world_.pulse(); },
                  .meet = [this](std::uint8_t votes) { return meet(votes); }};
  hooks.environment.emplace();
  for (const auto& [name, value] : variables) {
    hooks.environment->push_back(fmt::format("{}={}", name, value));
  }
  supervisor.attend(std::move(hooks));
}

Environment RankGroup::planning_environment() const {
  const Machine& machine = own().machine;
  const auto on_host = std::ranges::count_if(
      ranks_, [&](const Rank& other) { return is_same_host(machine, other.machine); });
  return {.usable_cores = std::ranges::min(ranks_, {}, &Rank::cores).cores,
          .quota_period_seconds =
              machine.usable_cores < machine.affinity_cpus ? machine.quota_period_seconds : 0,
          .available_bytes = machine.available_bytes / static_cast<std::uint64_t>(on_host),
          .share = {.rank = world_.rank(),
                    .ranks = world_.size(),
                    .ranks_on_host = static_cast<int>(on_host)}};
}

void RankGroup::agree_on_plan(const std::function<Plan&()>& make_plan) {
  Plan* own_plan = nullptr;
  const std::vector<Message> outlines = world_.gather_outcome([&] {
    Plan& plan = make_plan();
    for (PlannedPoint& point : plan.points) {
      point.spec.environment.usable_cores = own().cores;
    }
    // Killing a child that is stuck takes a while, and this rank is silent meanwhile.
    constexpr double kSecondsToKill = 5;
    world_.set_patience(plan.points.front().spec.environment.measure.timeout_seconds +
                        kSecondsToKill);
    own_plan = &plan;
    return encode_outline(outline_of(plan));
  });
  const Outline wanted = outlines.empty() ? Outline() : outline_of(*own_plan);
  std::optional<Warning> warning;
  for (std::size_t rank = 1; rank < outlines.size(); ++rank) {
    std::optional<Warning> found =
        compare_outlines(wanted, decode_outline(outlines[rank]),
                         fmt::format("rank {} on {}", rank, ranks_[rank].machine.hostname));
    warning = warning ? warning : found;
  }
  if (warning) {
    own_plan->warnings.push_back(*warning);
  }
}

std::uint8_t RankGroup::meet(std::uint8_t votes) {
  Order order{.kind = Order::Kind::go_on};
  for (const Message& message : world_.gather({votes})) {
    if (message.size() != 1) {
      throw RankLost("the ranks fell out of step.");
    }
    order.votes |= message.front();
  }
  if (world_.leads()) {
    world_.announce(encode_order(order));
  } else if (order = decode_order(world_.listen()); order.kind != Order::Kind::go_on) {
    throw RankFault(Error(ErrorKind::failed, "another rank failed"));
  }
  return order.votes;
}

}  // namespace funnel
