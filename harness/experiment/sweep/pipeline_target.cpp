#include "experiment/sweep/pipeline_target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "base/interrupt.hpp"
#include "base/url.hpp"
#include "planning/synthetic/photos.hpp"
#include "targets/pipeline/process/protocol.hpp"

namespace funnel {

namespace {

bool uses_gpu(const PlannedPoint& point) {
  return std::ranges::any_of(point.spec.stages, [](const StageSpec& stage) {
    const std::uint32_t resource = stage.traits.resource;
    return (resource == FUNNEL_RESOURCE_GPU || resource == FUNNEL_RESOURCE_PCIE) &&
           !stage.has(FUNNEL_TRAIT_EMULATED);
  });
}

}  // namespace

PipelineTarget::PipelineTarget(Plan& plan, Supervisor& supervisor, RankGroup* group)
    : plan_(&plan), supervisor_(&supervisor), group_(group) {}

void PipelineTarget::get_ready(Result& result) {
  if (group_ == nullptr) {
    get_ready_here(result);
    return;
  }
  group_->world().gather_outcome([&] {
    get_ready_here(result);
    return Message();
  });
}

void PipelineTarget::get_ready_here(Result& result) {
  if (std::ranges::any_of(plan_->points, uses_gpu)) {
    prior_gpu_use_.emplace();
  }
  if (plan_->synthetic) {
    result.dataset.path = make_synthetic_photos(result.machine.affinity_cpus).string();
    for (PlannedPoint& point : plan_->points) {
      point.spec.environment.dataset_path = *result.dataset.path;
    }
  }
  if (result.dataset.path && !is_url(*result.dataset.path)) {
    result.dataset.storage = storage_under(*result.dataset.path, system_root());
  }
}

std::filesystem::path PipelineTarget::make_synthetic_photos(int threads) {
  const SyntheticSpec& photos = *plan_->synthetic;
  const char* what = photos.seconds > 0 ? "synthetic recordings" : "synthetic photos";
  std::optional<Progress> progress;
  std::filesystem::path folder = ensure_synthetic_photos(photos, threads, [&](int done) {
    throw_if_interrupted();
    if (group_ != nullptr) {
      group_->world().pulse();
    }
    if (!progress && (group_ == nullptr || group_->world().leads())) {
      progress.emplace(0, 1).start_step(what, 0);
    }
    if (progress) {
      progress->tick(fmt::format("making {}, {} of {}", what, done, photos.count));
    }
  });
  if (progress) {
    progress->finish_step("made and cached");
  }
  return folder;
}

std::vector<Measurement> PipelineTarget::measure(std::span<const Assignment> assignments,
                                                 const Tick& tick) {
  const std::uint64_t order_seed = std::random_device()();
  if (group_ == nullptr) {
    return measure_here(assignments, order_seed, tick);
  }
  const Order order{.kind = Order::Kind::measure,
                    .assignments = {assignments.begin(), assignments.end()},
                    .order_seed = order_seed};
  group_->world().announce(encode_order(order));
  try {
    return measure_with_ranks(order, tick);
  } catch (const RankFault&) {
    dismiss();
    throw;
  }
}

bool PipelineTarget::ends_sweep(const Error& error, bool has_measured) const {
  // Bad input or missing hardware at the first point ends the whole run.
  const bool is_for_all =
      error.kind() == ErrorKind::bad_input || error.kind() == ErrorKind::unavailable;
  return stops_early(error) || (is_for_all && !has_measured);
}

void PipelineTarget::dismiss() {
  if (group_ != nullptr) {
    group_->world().announce(encode_order({.kind = Order::Kind::dismiss}));
  }
  supervisor_->dismiss();
}

void PipelineTarget::follow() {
  for (;;) {
    const Order order = decode_order(group_->world().listen());
    try {
      if (order.kind == Order::Kind::measure) {
        measure_with_ranks(order, [](const std::string& /*activity*/) {});
      } else {
        supervisor_->dismiss();
      }
    } catch (const RankFault&) {
      // The first rank has been told of the error, and reports it.
      supervisor_->dismiss();
    }
  }
}

std::vector<Measurement> PipelineTarget::measure_here(std::span<const Assignment> assignments,
                                                      std::uint64_t order_seed, const Tick& tick) {
  std::vector<PointSpec> specs;
  specs.reserve(assignments.size());
  for (const Assignment& assignment : assignments) {
    const PlannedPoint& planned = plan_->points.at(assignment.point);
    if (planned.failure) {
      throw Error(*planned.failure);
    }
    Environment& environment = specs.emplace_back(planned.spec).environment;
    environment.measure.max_seconds =
        std::min(environment.measure.max_seconds, assignment.most_seconds);
    environment.measure.extend = environment.measure.extend && std::isinf(assignment.most_seconds);
    environment.measure.seed += assignment.run;
    environment.measure.time_items = assignment.time_items;
    environment.share.fresh_seed = order_seed;
  }
  std::vector<Measurement> measurements = supervisor_->measure(specs, tick);
  for (Measurement& measurement : measurements) {
    for (GpuState& gpu : measurement.gpus) {
      if (prior_gpu_use_) {
        prior_gpu_use_->add_to(gpu);
      }
    }
  }
  return measurements;
}

std::vector<Measurement> PipelineTarget::measure_with_ranks(const Order& order, const Tick& tick) {
  const std::vector<Message> replies = group_->world().gather_outcome(
      [&] { return measure_reply_of(measure_here(order.assignments, order.order_seed, tick)); });
  std::vector<std::vector<Measurement>> by_point(replies.empty() ? 0 : order.assignments.size());
  for (const Message& reply : replies) {
    std::vector<Measurement> own = measure_reply(reply);
    for (std::size_t point = 0; point < by_point.size(); ++point) {
      by_point[point].push_back(std::move(own.at(point)));
    }
  }
  std::vector<Measurement> measurements;
  measurements.reserve(by_point.size());
  for (std::vector<Measurement>& by_rank : by_point) {
    measurements.push_back(combined(std::move(by_rank), group_->ranks()));
  }
  return measurements;
}

}  // namespace funnel
