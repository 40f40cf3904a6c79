#include "targets/pipeline/engine/pipeline.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "base/clock.hpp"
#include "core/spec/lanes.hpp"
#include "targets/pipeline/engine/gathering.hpp"
#include "targets/pipeline/engine/stopwatch.hpp"

namespace funnel {

Pipeline::Pipeline(StageRunner& runner, Collator* collator)
    : runner_(&runner),
      collator_(collator),
      direct_(collator != nullptr && writes_into_batch(runner, collator->settings())),
      has_other_ranks_(runner.spec().environment.share.ranks > 1),
      fans_out_(runner.spec().any_stage_has(FUNNEL_TRAIT_FANS_OUT)),
      queues_(runner.spec().lanes.size()),
      progress_(runner.worker_count()) {
  for (std::size_t lane = 1; lane < queues_.size(); ++lane) {
    if (lane != runner.sample_lanes()) {
      queues_[lane] = std::make_unique<PacketQueue>(runner.lane(lane).queue);
    }
  }
  runner.on_all_workers([this](const Worker& worker) {
    progress_[worker.thread].scratch.resize(worker.instances.size());
  });
}

template <typename OnDelivery>
void Pipeline::work(Worker& worker, const OnDelivery& on_delivery) {
  Progress& progress = progress_[worker.thread];
  LaneWork& done = progress.work = {};
  // The first call after a pause does not count as having had its input waiting.
  progress.waiter = {.pausing = &pausing_, .has_waited = true};
  progress.call_flags = 0;
  for (const auto& instance : worker.instances) {
    instance->reported().clear();
  }
  const Stopwatch stopwatch;
  const auto busy_clock = [&progress] { return wall_seconds() - progress.waiter.idle_seconds; };
  double last = busy_clock();

  while ((progress.holding || take(worker, progress)) && run_stages(worker, progress)) {
    if (!progress.holding) {
      continue;
    }
    const double source_bytes = progress.parcel.packet.source_bytes;
    if (!deliver(worker, progress)) {
      break;
    }
    progress.holding = false;
    done.items += static_cast<double>(progress.parcel.packet.items());
    on_delivery(progress.parcel.packet.items(), source_bytes);
    const double now = busy_clock();
    done.durations.add(now - std::exchange(last, now));
  }

  const Clocks elapsed = stopwatch.elapsed();
  done.seconds = elapsed.wall;
  done.thread_cpu_seconds = elapsed.thread_cpu;
  done.run_queue_seconds = elapsed.run_queue;
  done.idle_seconds = progress.waiter.idle_seconds;
  for (const auto& instance : worker.instances) {
    const Reported& reported = instance->reported();
    (reported.delegates ? done.delegated_cpu_seconds : done.reported_cpu_seconds) +=
        reported.cpu_seconds;
    done.device_seconds[instance->stage().spec().channel()] += reported.device_seconds;
  }
}

Stretch Pipeline::run(const StretchPlan& plan, const RankSync& ranks) {
  const PointSpec& spec = runner_->spec();
  for (std::size_t stage = 0; stage < spec.stages.size(); ++stage) {
    runner_->before_slice(stage, spec.stages[stage].workers, {position_, plan.expected_items});
  }
  ranks.meet();

  pausing_ = false;
  const Stopwatch stopwatch;
  WindowCounter counter(plan.windows, lap_of(spec, plan.lane), wall_seconds);
  const auto run_worker = [&](Worker& worker) {
    if (!plan.stagger_seconds.empty()) {
      const double share = static_cast<double>(worker.index) / runner_->lane(worker.lane).workers;
      std::this_thread::sleep_for(
          std::chrono::duration<double>(share * plan.stagger_seconds[worker.lane]));
    }
    const bool ends_loader = worker.lane + 1 == runner_->sample_lanes();
    LaneWork& done = progress_[worker.thread].work;
    work(worker, [&](std::size_t items, double source_bytes) {
      if (ends_loader && counter.is_open()) {
        ++done.window_samples;
        done.window_bytes += source_bytes;
      }
      if (worker.lane == plan.lane && !plan.is_over && counter.count(items) && !ranks.has_peers()) {
        pause();
      }
    });
  };
  const auto meanwhile = [&] {
    if (!plan.is_over) {
      ranks.close_together(counter);
    }
    while (plan.is_over && !pausing_ && !plan.is_over()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  };
  const auto stop = [&] {
    counter.abandon();
    pause();
    if (plan.on_stop) {
      plan.on_stop();
    }
  };
  runner_->on_all_workers(run_worker, {meanwhile, stop});
  const Clocks elapsed = stopwatch.elapsed();

  Stretch stretch{.windows = counter.windows(),
                  .lanes = std::vector<LaneWork>(spec.lanes.size()),
                  .seconds = elapsed.wall,
                  .process_cpu_seconds = elapsed.process_cpu};
  auto progress = progress_.begin();
  for (std::size_t lane = 0; lane < spec.lanes.size(); ++lane) {
    for (int index = 0; index < runner_->lane(lane).workers; ++index) {
      stretch.lanes[lane] += (progress++)->work;
    }
  }
  return stretch;
}

bool Pipeline::take(const Worker& worker, Progress& progress) {
  if (pausing_) {
    return false;
  }
  QueuedPacket& parcel = progress.parcel;
  // What a later stage fanned out to comes first, since an earlier item would overwrite it.
  for (std::size_t stage = fans_out_ ? progress.scratch.size() : 0; stage > 0; --stage) {
    if (progress.scratch[stage - 1].next_item(parcel.packet)) {
      progress.holding = true;
      progress.next_stage = stage;
      return true;
    }
  }
  if (queues_[worker.lane]) {
    if (!queues_[worker.lane]->pop(parcel, progress.waiter)) {
      return false;
    }
  } else if (!runner_->lane(worker.lane).batch || collator_ == nullptr) {
    runner_->feed().fill(parcel.packet, position_++);
  } else if (worker.lane == 0) {
    parcel.packet = collator_->example();
  } else {
    parcel.lease = collator_->take(progress.waiter);
    if (parcel.lease == nullptr) {
      return false;
    }
    parcel.packet = parcel.lease->packet;
  }
  progress.holding = true;
  progress.next_stage = 0;
  const bool waited = std::exchange(progress.waiter.has_waited, false);
  progress.call_flags = !waited && worker.instances.size() == 1 ? FUNNEL_CALL_INPUT_WAS_WAITING : 0;
  return true;
}

bool Pipeline::run_stages(Worker& worker, Progress& progress) {
  Packet& packet = progress.parcel.packet;
  for (; progress.next_stage < worker.instances.size(); ++progress.next_stage) {
    const bool into_batch =
        direct_ && progress.next_stage + 1 == worker.instances.size() && gathers(worker);
    if (into_batch && !reserve_slot(progress)) {
      return false;
    }
    Instance& instance = *worker.instances[progress.next_stage];
    Scratch& scratch = progress.scratch[progress.next_stage];
    instance.receive(packet, scratch);
    const bool times_source = has_other_ranks_ && worker.lane == 0 && progress.next_stage == 0;
    bool passed = !instance.has_item_hook() || run_hook(instance, progress);
    const bool times_batch = instance.stage().spec().has(FUNNEL_TRAIT_REPORTS_LATENCY);
    const double called = times_source || times_batch ? wall_seconds() : 0;
    passed = passed && instance.process(packet, progress.call_flags, scratch,
                                        into_batch ? &progress.slot->buffer : nullptr);
    if (times_source) {
      progress.work.source_seconds += wall_seconds() - called;
      ++progress.work.source_items;
    }
    if (times_batch) {
      const std::size_t stage = runner_->lane(worker.lane).first + progress.next_stage;
      progress.work.call_seconds[stage].push_back(wall_seconds() - called);
    }
    if (!passed) {
      if (progress.slot) {
        collator_->cancel(*std::exchange(progress.slot, std::nullopt));
      }
      progress.holding = false;
      runner_->skips().add(instance, packet);
      break;
    }
    if (instance.stage().spec().has(FUNNEL_TRAIT_TAKES_RAGGED)) {
      runner_->skips().add_samples(instance, packet);
    }
  }
  return true;
}

bool Pipeline::run_hook(Instance& instance, Progress& progress) const {
  const double wall = wall_seconds();
  const double cpu = thread_cpu_seconds();
  const bool passed = instance.before_item(progress.parcel.packet, progress.call_flags);
  const double cpu_seconds = thread_cpu_seconds() - cpu;
  progress.work.hook_cpu_seconds += cpu_seconds;
  // While one rank waits for storage, the others use it, so that wait cannot be left out.
  progress.work.hook_seconds += has_other_ranks_ ? cpu_seconds : wall_seconds() - wall;
  return passed;
}

bool Pipeline::deliver(const Worker& worker, Progress& progress) {
  QueuedPacket& parcel = progress.parcel;
  if (worker.lane + 1 == runner_->sample_lanes()) {
    runner_->skips().end_streak();
  }
  if (gathers(worker)) {
    if (!reserve_slot(progress)) {
      return false;
    }
    collator_->commit(*progress.slot, parcel.packet);
    progress.slot.reset();
    return true;
  }
  const bool last = worker.lane + 1 == queues_.size();
  if (parcel.lease != nullptr &&
      (last || parcel.packet.buffer.data != parcel.lease->packet.buffer.data)) {
    collator_->release(std::exchange(parcel.lease, nullptr));
  }
  return last || queues_[worker.lane + 1]->push(parcel, progress.waiter);
}

bool Pipeline::reserve_slot(Progress& progress) {
  if (!progress.slot) {
    progress.slot = collator_->reserve(progress.waiter);
  }
  return progress.slot.has_value();
}

void Pipeline::pause() {
  pausing_ = true;
  for (const auto& queue : queues_) {
    if (queue) {
      queue->wake_all();
    }
  }
  if (collator_ != nullptr) {
    collator_->wake_all();
  }
}

bool Pipeline::gathers(const Worker& worker) const {
  return collator_ != nullptr && worker.lane + 1 == runner_->sample_lanes();
}

}  // namespace funnel
