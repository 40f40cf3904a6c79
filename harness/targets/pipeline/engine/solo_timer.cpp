#include "targets/pipeline/engine/solo_timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <mutex>
#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "core/spec/lanes.hpp"
#include "funnel/cpp/buffer.hpp"
#include "targets/pipeline/engine/gathering.hpp"
#include "targets/pipeline/engine/stopwatch.hpp"
#include "targets/pipeline/engine/timed_call.hpp"

namespace funnel {

namespace {

constexpr std::uint64_t kRecordingBytes = 192U << 20U;
constexpr std::uint64_t kRingBytes = 8U << 20U;

[[noreturn]] void reject_unreadable(StageRunner& runner, std::uint64_t tried) {
  const std::vector<SkippedItem> skipped = runner.skipped_items();
  if (skipped.empty()) {
    reject(fmt::format("every item of the {} tried was filtered out.", tried));
  }
  const SkippedItem& first = skipped.front();
  const std::string items =
      tried >= runner.feed().count() ? "" : fmt::format(" of the {} tried", tried);
  throw Error(
      runner.dataset() ? ErrorKind::bad_input : ErrorKind::failed,
      fmt::format("no readable {}: every item{} was skipped, such as {} ({})",
                  has_images(runner.spec()) ? "image" : "item", items, first.path, first.reason),
      first.stage);
}

}  // namespace

SoloTimer::SoloTimer(StageRunner& runner)
    : runner_(&runner),
      probed_bytes_(runner.sample_stages()),
      durations_(runner.spec().lanes.size()),
      buffers_(runner.worker_count()),
      recordings_(runner.spec().stages.size()) {
  runner.on_all_workers([this](const Worker& worker) {
    const LaneSpec& lane = runner_->lane(worker.lane);
    buffers_[worker.thread].scratch.resize(lane.end - lane.first);
  });
}

std::span<const Packet> SoloTimer::probe() {
  if (runner_->sample_stages() == 0) {
    Packet& packet = buffers_.front().packet;
    runner_->feed().fill(packet, 0);
    if (runner_->spec().stages.front().gives_batches) {
      runner_->on_workers(0, 1, [this](Worker& worker) { run_lane(worker, 0, 0, nullptr); });
    }
    return {&packet, 1};
  }
  // Finding out whether shapes vary takes several items; a declared shape needs one.
  const StageSpec& last = runner_->spec().stages[runner_->sample_stages() - 1];
  const std::uint64_t count = is_fixed(last.output) ? 1 : 8;
  const std::uint64_t most = std::min<std::uint64_t>(runner_->feed().count(), 10'000);
  Tallies ignored(recordings_.size() + 1);
  probing_ = true;
  for (std::uint64_t tried = 0; !try_sample_lanes(next_probed_, count, count, ignored);) {
    next_probed_ += count;
    tried += count;
    if (tried >= most) {
      reject_unreadable(*runner_, tried);
    }
  }
  next_probed_ += count;
  probing_ = false;
  return recordings_[runner_->sample_stages() - 1].packets();
}

void SoloTimer::gather_with(const Collator& collator) {
  collator_ = &collator;
  const CollateSettings& settings = collator.settings();
  direct_ = writes_into_batch(*runner_, settings);
  if (runner_->sample_lanes() == 0 || settings.sample.bytes == 0) {
    return;
  }
  const std::size_t lane = runner_->sample_lanes() - 1;
  const std::uint64_t workers = runner_->lane(lane).workers;
  const std::uint64_t slots =
      std::min(kRingBytes / settings.sample.bytes, settings.batch_size * settings.batches) /
      workers;
  runner_->on_workers(lane, workers, [&](const Worker& worker) {
    WorkerBuffers& buffers = buffers_[worker.thread];
    buffers.slot = settings.sample;
    buffers.ring = bytes_format(
        static_cast<std::int64_t>(std::max<std::uint64_t>(slots, 1) * settings.sample.bytes));
    pack(buffers.ring);
    buffers.ring_block.hold(buffers.ring, *settings.memory);
    std::memset(buffers.ring.data, 0, buffers.ring.bytes);
  });
}

void SoloTimer::time_sample_stages(std::uint64_t position, std::uint64_t timed,
                                   std::uint64_t recorded, Tallies& tallies) {
  // The counts are of the items that leave the lanes.
  for (std::uint64_t* count : {&timed, &recorded}) {
    *count = static_cast<std::uint64_t>(std::ceil(static_cast<double>(*count) / fan_out_));
  }
  // This loop ends: the skip log throws if too many items in a row are bad.
  while (runner_->sample_lanes() > 0 && !try_sample_lanes(position, timed, recorded, tallies)) {
    position += timed;
  }
  fan_out_ = 1;
  for (const Tally& tally : std::span(tallies).first(runner_->sample_stages())) {
    fan_out_ *= tally.passed > tally.items ? tally.passed / tally.items : 1;
  }
}

void SoloTimer::time_batch_stages(std::uint64_t batches, Tallies& tallies) {
  for (std::size_t lane = runner_->sample_lanes(); lane < runner_->spec().lanes.size(); ++lane) {
    // Whole bursts of a source's own workers.
    const std::uint64_t lap = lane == 0 && runner_->dataset() ? lap_of(runner_->spec(), 0) : 1;
    time_lane(lane, 0, (batches + lap - 1) / lap * lap, tallies);
  }
}

bool SoloTimer::try_sample_lanes(std::uint64_t position, std::uint64_t timed,
                                 std::uint64_t recorded, Tallies& tallies) {
  forget();
  delivered_ = 0;
  for (std::size_t lane = 0; lane < runner_->sample_lanes(); ++lane) {
    if (lane > 0 && recordings_[runner_->lane(lane).first - 1].packets().empty()) {
      return false;
    }
    time_lane(lane, position, timed, tallies);
    top_up(lane, position, timed, recorded);
  }
  return delivered_ > 0;
}

void SoloTimer::time_lane(std::size_t lane, std::uint64_t position, std::uint64_t count,
                          Tallies& tallies) {
  for (std::size_t stage = runner_->lane(lane).first; stage < runner_->lane(lane).end; ++stage) {
    runner_->before_slice(stage, 1, {position, count});
  }
  runner_->on_workers(lane, 1, [&](Worker& worker) {
    for (std::uint64_t index = 0; index < count; ++index) {
      run_lane(worker, position, index, &tallies);
    }
  });
}

void SoloTimer::top_up(std::size_t lane, std::uint64_t position, std::uint64_t from,
                       std::uint64_t to) {
  const LaneSpec& spec = runner_->lane(lane);
  std::uint64_t end = to;
  for (std::size_t stage = spec.first; stage < spec.end; ++stage) {
    end = std::min(end, is_recorded(stage) ? recordings_[stage].capacity() : to);
  }
  if (spec.workers == 1 || from >= end) {
    return;
  }
  for (std::size_t stage = spec.first; stage < spec.end; ++stage) {
    runner_->before_slice(stage, spec.workers, {position + from, end - from});
  }
  std::atomic<std::uint64_t> next = from;
  runner_->on_workers(lane, spec.workers, [&](Worker& worker) {
    for (std::uint64_t index = next++; index < end; index = next++) {
      run_lane(worker, position, index, nullptr);
    }
  });
}

void SoloTimer::run_lane(Worker& worker, std::uint64_t position, std::uint64_t index,
                         Tallies* tallies) {
  const LaneSpec& lane = runner_->lane(worker.lane);
  WorkerBuffers& buffers = buffers_[worker.thread];
  load_input(buffers, lane.first, position, index);
  const std::uint32_t flags = tallies != nullptr && index > 0 && worker.instances.size() == 1
                                  ? FUNNEL_CALL_INPUT_WAS_WAITING
                                  : 0;
  double seconds = 0;
  for (std::size_t first = lane.first;;) {
    bool passed = true;
    for (std::size_t stage = first; passed && stage < lane.end; ++stage) {
      passed = run_stage(worker, stage, flags, tallies, seconds);
    }
    if (passed && tallies != nullptr) {
      durations_[worker.lane].add(std::exchange(seconds, 0));
      if (lane.end == runner_->sample_stages()) {
        deliver(buffers, *tallies);
      }
    }
    // Go on after the last stage that has more to hand out.
    first = lane.end;
    while (first > lane.first &&
           !buffers.scratch[first - 1 - lane.first].next_item(buffers.packet)) {
      --first;
    }
    if (first == lane.first) {
      return;
    }
    record(first - 1, buffers.packet);
  }
}

bool SoloTimer::run_stage(Worker& worker, std::size_t stage, std::uint32_t flags, Tallies* tallies,
                          double& seconds) {
  WorkerBuffers& buffers = buffers_[worker.thread];
  const std::size_t place = stage - runner_->lane(worker.lane).first;
  Instance& instance = *worker.instances[place];
  TimedCalls calls(instance, buffers.scratch[place]);
  const funnel_buffer* slot = next_slot(buffers, stage);
  const Stopwatch stopwatch;
  const bool passed = calls.call(buffers.packet, flags, slot);
  const Clocks elapsed = stopwatch.elapsed();
  if (tallies != nullptr) {
    Tally tally = calls.tally(elapsed, elapsed.process_cpu - elapsed.thread_cpu);
    const double bytes = buffers.packet.source_bytes;
    tally.sizes = {bytes, bytes * bytes, bytes * tally.seconds_with_core()};
    (*tallies)[stage] += tally;
    seconds += tally.seconds_with_core();
  }
  if (!passed) {
    runner_->skips().add(instance, buffers.packet);
    return false;
  }
  if (instance.stage().spec().has(FUNNEL_TRAIT_TAKES_RAGGED)) {
    runner_->skips().add_samples(instance, buffers.packet);
  }
  if (probing_ && buffers.packet.block == &buffers.scratch[place].output) {
    const std::uint64_t bytes = buffers.packet.buffer.bytes;
    probed_bytes_[stage] = probed_bytes_[stage] > 0 ? std::min(probed_bytes_[stage], bytes) : bytes;
  }
  record(stage, buffers.packet);
  return true;
}

void SoloTimer::record(std::size_t stage, const Packet& packet) {
  if (is_recorded(stage)) {
    recordings_[stage].add(packet, runner_->spec().stages[stage].is_batch(),
                           kRecordingBytes / recordings_.size());
  }
}

void SoloTimer::deliver(WorkerBuffers& buffers, Tallies& tallies) {
  ++delivered_;
  runner_->skips().end_streak();
  if (collator_ != nullptr) {
    const Stopwatch stopwatch;
    collator_->place(buffers.packet, buffers.slot);
    const Clocks elapsed = stopwatch.elapsed();
    tallies.back() += {.items = 1,
                       .passed = 1,
                       .wall = elapsed.wall,
                       .cpu = elapsed.thread_cpu,
                       .run_queue = elapsed.run_queue,
                       .stolen = elapsed.stolen};
  }
}

Tally SoloTimer::time_loaded(std::size_t stage, double seconds, const StageRunner::Upcoming& items,
                             const RankSync& ranks) {
  const std::size_t lane = runner_->lane_of(stage);
  const LaneSpec& spec = runner_->lane(lane);
  runner_->before_slice(stage, spec.workers, items);
  ranks.meet();

  // A server lets a connection that was idle send a burst, and TCP takes a while to find its pace.
  const bool is_remote = runner_->spec().stages[stage].traits.resource == FUNNEL_RESOURCE_NETWORK;
  const double ramp =
      is_remote ? std::min(runner_->spec().environment.measure.max_seconds / 40, 1.0) : 0;
  WindowCounter counter({.ramp_seconds = ramp, .seconds = std::max(seconds, 2 * ramp)},
                        spec.workers, wall_seconds);
  std::atomic<std::uint64_t> next = 0;
  std::atomic<bool> stopping = false;
  std::mutex mutex;
  Tally total;
  double untimed_seconds = 0;
  double workers_cpu = 0;
  double reported_cpu = 0;
  const double cpu_before = process_cpu_seconds();
  const auto run_worker = [&](Worker& worker) {
    WorkerBuffers& buffers = buffers_[worker.thread];
    Instance& instance = *worker.instances[stage - spec.first];
    TimedCalls calls(instance, buffers.scratch[stage - spec.first]);
    double bytes = 0;
    const double thread_cpu_before = thread_cpu_seconds();
    const Stopwatch stopwatch;
    for (std::uint32_t flags = 0; !stopping; flags = FUNNEL_CALL_INPUT_WAS_WAITING) {
      load_input(buffers, stage, items.position, next++);
      const std::size_t taken = buffers.packet.items();
      bytes += buffers.packet.source_bytes;
      calls.call(buffers.packet, flags, next_slot(buffers, stage));
      if (counter.count(taken) && !ranks.has_peers()) {
        stopping = true;
      }
    }
    Tally tally = calls.tally(stopwatch.elapsed(), 0);
    tally.sizes.bytes = bytes;
    buffers.scratch[stage - spec.first].drop_items();
    const std::scoped_lock lock(mutex);
    total += tally;
    untimed_seconds += runner_->readers_collide() ? 0 : calls.untimed_seconds();
    reported_cpu += instance.reported().cpu_seconds;
    workers_cpu += thread_cpu_seconds() - thread_cpu_before;
  };
  runner_->on_workers(lane, spec.workers, run_worker,
                      {.meanwhile = [&] { ranks.close_together(counter); },
                       .stop =
                           [&] {
                             counter.abandon();
                             stopping = true;
                           }});
  // Libraries' own threads, where the stage has not reported them.
  total.cpu += std::max(0.0, process_cpu_seconds() - cpu_before - workers_cpu - reported_cpu);
  const Window window = counter.windows().front();
  total.window_items = window.completions;
  total.window_seconds = window.seconds * total.wall / (total.wall + untimed_seconds);
  return total;
}

std::vector<Durations> SoloTimer::take_durations() {
  return std::exchange(durations_, std::vector<Durations>(durations_.size()));
}

std::optional<double> SoloTimer::time_item(std::uint64_t id, std::size_t stages) {
  Packet packet;
  runner_->feed().fill(packet, id);
  packet.ids[0] = id;
  std::optional<double> seconds = 0.0;
  for (std::size_t lane = 0; seconds && lane <= runner_->lane_of(stages - 1); ++lane) {
    const std::size_t places =
        std::min(stages, runner_->lane(lane).end) - runner_->lane(lane).first;
    runner_->on_workers(lane, 1, [&](Worker& worker) {
      for (std::size_t place = 0; seconds && place < places; ++place) {
        Instance& instance = *worker.instances[place];
        TimedCalls calls(instance, buffers_[worker.thread].scratch[place]);
        const Stopwatch stopwatch;
        const bool passed = calls.call(packet, 0, nullptr);
        const Tally tally = calls.tally(stopwatch.elapsed(), 0);
        buffers_[worker.thread].scratch[place].drop_items();
        seconds = passed ? std::optional(*seconds + tally.seconds_with_core()) : std::nullopt;
      }
    });
  }
  return seconds;
}

void SoloTimer::forget() {
  for (Recording& recording : recordings_) {
    recording.clear();
  }
}

void SoloTimer::load_input(WorkerBuffers& buffers, std::size_t stage, std::uint64_t position,
                           std::uint64_t index) const {
  if (stage == runner_->sample_stages() && collator_ != nullptr) {
    buffers.packet = collator_->example();
  } else if (stage == 0) {
    runner_->feed().fill(buffers.packet, position + index);
  } else {
    const std::vector<Packet>& packets = recordings_[stage - 1].packets();
    buffers.packet = packets[index % packets.size()];
  }
}

const funnel_buffer* SoloTimer::next_slot(WorkerBuffers& buffers, std::size_t stage) const {
  if (stage + 1 != runner_->sample_stages() || buffers.ring.data == nullptr) {
    return nullptr;
  }
  point_into(buffers.slot, buffers.ring,
             buffers.ring_turns++ * buffers.slot.bytes % buffers.ring.bytes);
  return direct_ ? &buffers.slot : nullptr;
}

bool SoloTimer::is_recorded(std::size_t stage) const {
  if (stage + 1 == runner_->sample_stages()) {
    return probing_;
  }
  const LaneSpec& lane = runner_->lane(runner_->lane_of(stage));
  return stage + 1 < recordings_.size() && (lane.workers > 1 || stage + 1 == lane.end);
}

}  // namespace funnel
