#include "engine/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "engine/gathering.hpp"
#include "engine/stopwatch.hpp"
#include "spec/lanes.hpp"
#include "util/clock.hpp"

namespace funnel {

Pipeline::Totals& Pipeline::Totals::operator+=(const Totals& other) {
  items += other.items;
  seconds += other.seconds;
  idle_seconds += other.idle_seconds;
  hook_seconds += other.hook_seconds;
  reported_cpu_seconds += other.reported_cpu_seconds;
  run_queue_seconds += other.run_queue_seconds;
  source_seconds += other.source_seconds;
  source_items += other.source_items;
  for (const auto& [device, busy] : other.device_seconds) {
    device_seconds[device] += busy;
  }
  return *this;
}

Pipeline::Pipeline(Rig& rig, Collator* collator)
    : rig_(&rig),
      collator_(collator),
      direct_(collator != nullptr && writes_into_batch(rig, collator->settings())),
      has_other_ranks_(rig.spec().environment.share.ranks > 1),
      queues_(rig.spec().lanes.size()),
      progress_(rig.worker_count()),
      lane_totals_(rig.spec().lanes.size()) {
  for (std::size_t lane = 1; lane < queues_.size(); ++lane) {
    if (lane != rig.sample_lanes()) {
      queues_[lane] = std::make_unique<PacketQueue>(rig.lane(lane).queue);
    }
  }
  rig.on_all_workers([this](const Worker& worker) {
    progress_[worker.thread].scratch.resize(worker.instances.size());
  });
}

PipelineRound Pipeline::run_lone(const PipelineSlice& slice) {
  // Until a batch lane has been seen at work alone, what it needed among the others bounds it.
  const std::vector<Totals> together = lane_totals_;
  lone_totals_.resize(together.size());
  std::swap(lane_totals_, lone_totals_);
  PipelineRound round = run(slice);
  lone_totals_ = lane_totals_;
  for (std::size_t lane = 0; lane < together.size(); ++lane) {
    if (lane_totals_[lane].items == 0) {
      lane_totals_[lane] = together[lane];
    }
  }
  round.seconds = std::max(round.seconds, round.items * least_seconds_per_item(slice.lane));
  lane_totals_ = together;
  return round;
}

PipelineRound Pipeline::run(const PipelineSlice& slice, Peers* peers) {
  const PointSpec& spec = rig_->spec();
  const std::uint64_t unit = rig_->lane(slice.lane).batch ? spec.environment.batch_size : 1;
  // A rank goes on until the others have finished.
  const std::uint64_t expected =
      (slice.window.ramp + slice.window.counted) * unit * (peers == nullptr ? 1 : 2);
  for (std::size_t stage = 0; stage < spec.stages.size(); ++stage) {
    rig_->before_slice(stage, spec.stages[stage].workers,
                       {position_, expected + items_in_flight(spec)});
  }

  // A skipped item would keep the parts that it had earned.
  const PipelineSlice by_lane{slice.lane, slice.window};
  slice_ = rig_->skips().items().empty() ? &slice : &by_lane;
  clock_hold_.reset();
  if (peers != nullptr) {
    clock_hold_.emplace(*peers);
    peers->meet();
  }
  window_.emplace(slice.window, peers);
  clock_window_.reset();
  if (slice.times) {
    clock_window_.emplace(*slice.times, wall_seconds());
  }
  pausing_ = false;
  const double cpu_before = process_cpu_seconds();
  rig_->on_all_workers([&](Worker& worker) {
    try {
      work(worker);
    } catch (...) {
      pause();
      throw;
    }
  });
  const double completions = clock_window_ ? clock_window_->completions() : window_->completions();
  const double seconds = clock_window_ ? clock_window_->seconds() : window_->seconds();
  PipelineRound round{.items = completions * static_cast<double>(unit),
                      .cpu_seconds = process_cpu_seconds() - cpu_before};
  if (peers != nullptr) {
    peers->wait();
  }

  std::vector<Totals> lanes(spec.lanes.size());
  auto progress = progress_.begin();
  double reported_cpu_seconds = 0;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    for (int rank = 0; rank < rig_->lane(lane).workers; ++rank) {
      lanes[lane] += (progress++)->totals;
    }
    lane_totals_[lane] += lanes[lane];
    reported_cpu_seconds += lanes[lane].reported_cpu_seconds;
    round.run_queue_seconds += lanes[lane].run_queue_seconds;
  }
  round.source_seconds = lanes.front().source_seconds;
  round.source_items = lanes.front().source_items;
  round.cpu_seconds = std::max(round.cpu_seconds, reported_cpu_seconds);
  round.cpu_items = std::max(lanes[slice.lane].items, round.items);
  round.seconds = seconds * (rig_->readers_collide() ? 1 : 1 - untimed_share(lanes));

  round.seconds = std::max(round.seconds, round.items * least_seconds_per_item(slice.lane));
  return round;
}

// Queued batches, and calls that finish during a pause, can hide for many slices that a batch lane
// or a device is not keeping up. What they have needed per item inside the pipeline bounds the
// rate.
double Pipeline::least_seconds_per_item(std::size_t counted_lane) const {
  double least = 0;
  DeviceSeconds devices;
  for (std::size_t lane = rig_->sample_lanes(); lane < lane_totals_.size(); ++lane) {
    const Totals& total = lane_totals_[lane];
    if (total.items == 0) {
      continue;
    }
    if (lane != counted_lane) {
      const double busy = total.seconds - total.idle_seconds - total.hook_seconds;
      least = std::max(least, busy / total.items / rig_->lane(lane).workers);
    }
    for (const auto& [device, seconds] : total.device_seconds) {
      least = std::max(least, devices[device] += seconds / total.items);
    }
  }
  return least;
}

// Time in before_item slows the pipeline only as far as its lane had no idle time to spend on it,
// and the other lanes had time to spare.
double Pipeline::untimed_share(const std::vector<Totals>& lanes) const {
  double largest = 0;
  for (const Totals& hooked : lanes) {
    double share = (hooked.hook_seconds - hooked.idle_seconds) / hooked.seconds;
    for (const Totals& other : lanes) {
      if (&other != &hooked) {
        share = std::min(share, (other.idle_seconds + other.hook_seconds) / other.seconds);
      }
    }
    largest = std::max(largest, share);
  }
  return largest;
}

void Pipeline::work(Worker& worker) {
  const bool counts = worker.lane == slice_->lane && slice_->weights.empty();
  Progress& progress = progress_[worker.thread];
  progress.totals = {};
  // Nothing was waiting for a call that comes after a pause.
  progress.waiter = {.pausing = &pausing_, .has_waited = true};
  progress.call_flags = 0;
  for (const auto& instance : worker.instances) {
    instance->reported().clear();
  }
  std::optional<Stopwatch> stopwatch;
  if (has_other_ranks_) {
    stopwatch.emplace();
  }
  const double start = wall_seconds();
  if (counts) {
    window_->start();
  }

  while ((progress.holding || take(worker, progress)) && run_stages(worker, progress)) {
    if (!progress.holding) {
      continue;
    }
    if (!deliver(worker, progress)) {
      break;
    }
    progress.holding = false;
    progress.totals.items += static_cast<double>(progress.parcel.packet.ids.size());
    count(counts ? Window::kWhole : 0);
  }

  progress.totals.seconds = wall_seconds() - start;
  progress.totals.idle_seconds = progress.waiter.idle_seconds;
  progress.totals.run_queue_seconds = stopwatch ? stopwatch->elapsed().run_queue : 0;
  for (const auto& instance : worker.instances) {
    const StageSpec& stage = instance->stage().spec();
    progress.totals.reported_cpu_seconds += instance->reported().cpu_seconds;
    progress.totals.device_seconds[stage.channel()] += instance->reported().device_seconds;
  }
}

bool Pipeline::take(const Worker& worker, Progress& progress) {
  if (pausing_) {
    return false;
  }
  Parcel& parcel = progress.parcel;
  if (queues_[worker.lane]) {
    if (!queues_[worker.lane]->pop(parcel, progress.waiter)) {
      return false;
    }
  } else if (!rig_->lane(worker.lane).batch) {
    rig_->feed().fill(parcel.packet, position_++);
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
    bool passed = true;
    if (instance.has_item_hook()) {
      // While one rank waits for storage, the others use it, so that time cannot be left out.
      const auto clock = times_source ? thread_cpu_seconds : wall_seconds;
      const double start = clock();
      passed = instance.before_item(packet, progress.call_flags);
      progress.totals.hook_seconds += clock() - start;
    }

    const double called = times_source ? wall_seconds() : 0;
    passed = passed && instance.process(packet, progress.call_flags, scratch,
                                        into_batch ? &progress.slot->buffer : nullptr);
    if (times_source) {
      progress.totals.source_seconds += wall_seconds() - called;
      ++progress.totals.source_items;
    }
    if (!passed) {
      if (progress.slot) {
        collator_->cancel(*std::exchange(progress.slot, std::nullopt));
      }
      progress.holding = false;
      rig_->skips().add(instance, packet);
      break;
    }
    if (!slice_->weights.empty()) {
      count(slice_->weights[rig_->lane(worker.lane).first + progress.next_stage]);
    }
  }
  return true;
}

bool Pipeline::deliver(const Worker& worker, Progress& progress) {
  Parcel& parcel = progress.parcel;
  if (worker.lane + 1 == rig_->sample_lanes()) {
    rig_->skips().end_streak();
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

void Pipeline::count(std::uint64_t parts) {
  if (parts > 0 &&
      (clock_window_ ? clock_window_->count(parts, wall_seconds()) && may_stop_by_the_clock()
                     : window_->count(parts))) {
    pause();
  }
}

bool Pipeline::may_stop_by_the_clock() {
  if (!clock_hold_) {
    return true;
  }
  const std::scoped_lock lock(clock_hold_mutex_);
  clock_hold_->advance();
  return clock_hold_->is_over();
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
  return collator_ != nullptr && worker.lane + 1 == rig_->sample_lanes();
}

}  // namespace funnel
