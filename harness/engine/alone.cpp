#include "engine/alone.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "engine/gathering.hpp"
#include "engine/stopwatch.hpp"
#include "engine/timed_call.hpp"
#include "funnel/cpp/buffer.hpp"
#include "util/clock.hpp"
#include "util/error.hpp"

namespace funnel {

namespace {

constexpr std::uint64_t kRecordingBytes = 192U << 20U;
constexpr std::uint64_t kRingBytes = 8U << 20U;

[[noreturn]] void reject_unreadable(Rig& rig, std::uint64_t tried) {
  const std::vector<SkippedItem> skipped = rig.skipped_items();
  const SkippedItem& first = skipped.front();
  const std::string items =
      tried >= rig.feed().count() ? "" : fmt::format(" of the {} tried", tried);
  throw Error(rig.dataset() ? ErrorKind::bad_input : ErrorKind::failed,
              fmt::format("no readable image: every item{} was skipped, such as {} ({})", items,
                          first.path, first.reason),
              first.stage);
}

}  // namespace

Alone::Alone(Rig& rig)
    : rig_(&rig),
      probed_bytes_(rig.sample_stages()),
      durations_(rig.spec().lanes.size()),
      desks_(rig.worker_count()),
      recordings_(rig.spec().stages.size()) {
  rig.on_all_workers([this](const Worker& worker) {
    const LaneSpec& lane = rig_->lane(worker.lane);
    desks_[worker.thread].scratch.resize(lane.end - lane.first);
  });
}

std::span<const Packet> Alone::probe() {
  if (rig_->sample_stages() == 0) {
    Packet& packet = desks_.front().packet;
    rig_->feed().fill(packet, 0);
    return {&packet, 1};
  }
  // Finding out whether shapes vary takes several items; a declared shape needs one.
  const StageSpec& last = rig_->spec().stages[rig_->sample_stages() - 1];
  const std::uint64_t count = is_fixed(last.output) ? 1 : 8;
  const std::uint64_t most = std::min<std::uint64_t>(rig_->feed().count(), 10'000);
  Tallies ignored(recordings_.size() + 1);
  probing_ = true;
  for (std::uint64_t tried = 0; !try_sample_lanes(next_probed_, count, count, ignored);) {
    next_probed_ += count;
    tried += count;
    if (tried >= most) {
      reject_unreadable(*rig_, tried);
    }
  }
  next_probed_ += count;
  probing_ = false;
  return recordings_[rig_->sample_stages() - 1].packets();
}

void Alone::gather_with(const Collator& collator) {
  collator_ = &collator;
  const CollateSettings& settings = collator.settings();
  direct_ = writes_into_batch(*rig_, settings);
  if (rig_->sample_lanes() == 0 || settings.sample.bytes == 0) {
    return;
  }
  const std::size_t lane = rig_->sample_lanes() - 1;
  const std::uint64_t workers = rig_->lane(lane).workers;
  const std::uint64_t slots =
      std::min(kRingBytes / settings.sample.bytes, settings.batch_size * settings.batches) /
      workers;
  rig_->on_workers(lane, workers, [&](const Worker& worker) {
    Desk& desk = desks_[worker.thread];
    desk.slot = settings.sample;
    desk.ring = bytes_format(
        static_cast<std::int64_t>(std::max<std::uint64_t>(slots, 1) * settings.sample.bytes));
    pack(desk.ring);
    desk.ring_block.hold(desk.ring, *settings.memory);
    std::memset(desk.ring.data, 0, desk.ring.bytes);
  });
}

void Alone::time_sample_stages(std::uint64_t position, std::uint64_t timed, std::uint64_t recorded,
                               Tallies& tallies) {
  // The skip log ends this if the dataset has gone bad.
  while (rig_->sample_lanes() > 0 && !try_sample_lanes(position, timed, recorded, tallies)) {
    position += timed;
  }
}

void Alone::time_batch_stages(std::uint64_t batches, Tallies& tallies) {
  for (std::size_t lane = rig_->sample_lanes(); lane < rig_->spec().lanes.size(); ++lane) {
    time_lane(lane, 0, batches, tallies);
  }
}

bool Alone::try_sample_lanes(std::uint64_t position, std::uint64_t timed, std::uint64_t recorded,
                             Tallies& tallies) {
  forget();
  delivered_ = 0;
  for (std::size_t lane = 0; lane < rig_->sample_lanes(); ++lane) {
    if (lane > 0 && recordings_[rig_->lane(lane).first - 1].packets().empty()) {
      return false;
    }
    time_lane(lane, position, timed, tallies);
    top_up(lane, position, timed, recorded);
  }
  return delivered_ > 0;
}

void Alone::time_lane(std::size_t lane, std::uint64_t position, std::uint64_t count,
                      Tallies& tallies) {
  for (std::size_t stage = rig_->lane(lane).first; stage < rig_->lane(lane).end; ++stage) {
    rig_->before_slice(stage, 1, {position, count});
  }
  rig_->on_workers(lane, 1, [&](Worker& worker) {
    for (std::uint64_t index = 0; index < count; ++index) {
      run_lane(worker, position, index, &tallies);
    }
  });
}

void Alone::top_up(std::size_t lane, std::uint64_t position, std::uint64_t from, std::uint64_t to) {
  const LaneSpec& spec = rig_->lane(lane);
  std::uint64_t room = to;
  for (std::size_t stage = spec.first; stage < spec.end; ++stage) {
    room = std::min(room, is_recorded(stage) ? recordings_[stage].capacity() : to);
  }
  if (spec.workers == 1 || from >= room) {
    return;
  }
  for (std::size_t stage = spec.first; stage < spec.end; ++stage) {
    rig_->before_slice(stage, spec.workers, {position + from, room - from});
  }
  std::atomic<std::uint64_t> next = from;
  rig_->on_workers(lane, spec.workers, [&](Worker& worker) {
    for (std::uint64_t index = next++; index < room; index = next++) {
      run_lane(worker, position, index, nullptr);
    }
  });
}

void Alone::run_lane(Worker& worker, std::uint64_t position, std::uint64_t index,
                     Tallies* tallies) {
  const LaneSpec& lane = rig_->lane(worker.lane);
  Desk& desk = desks_[worker.thread];
  load_input(desk, lane.first, position, index);
  const std::uint32_t flags = tallies != nullptr && index > 0 && worker.instances.size() == 1
                                  ? FUNNEL_CALL_INPUT_WAS_WAITING
                                  : 0;
  double seconds = 0;
  for (std::size_t stage = lane.first; stage < lane.end; ++stage) {
    Instance& instance = *worker.instances[stage - lane.first];
    TimedCalls calls(instance, desk.scratch[stage - lane.first]);
    const funnel_buffer* slot = next_slot(desk, stage);
    const Stopwatch stopwatch;
    const bool passed = calls.call(desk.packet, flags, slot);
    const Clocks elapsed = stopwatch.elapsed();
    if (tallies != nullptr) {
      const Tally tally = calls.tally(elapsed, elapsed.process_cpu - elapsed.thread_cpu);
      (*tallies)[stage] += tally;
      seconds += tally.wall - tally.run_queue - tally.stolen;
    }
    if (!passed) {
      rig_->skips().add(instance, desk.packet);
      return;
    }
    if (probing_ && desk.packet.block == &desk.scratch[stage - lane.first].output) {
      const std::uint64_t bytes = desk.packet.buffer.bytes;
      probed_bytes_[stage] =
          probed_bytes_[stage] > 0 ? std::min(probed_bytes_[stage], bytes) : bytes;
    }
    if (is_recorded(stage)) {
      recordings_[stage].add(desk.packet, lane.batch, kRecordingBytes / recordings_.size());
    }
  }
  if (tallies == nullptr) {
    return;
  }
  durations_[worker.lane].add(seconds);
  if (lane.end != rig_->sample_stages()) {
    return;
  }
  ++delivered_;
  rig_->skips().end_streak();
  if (collator_ != nullptr) {
    const Stopwatch stopwatch;
    collator_->place(desk.packet, desk.slot);
    const Clocks elapsed = stopwatch.elapsed();
    tallies->back() += {.items = 1,
                        .passed = 1,
                        .wall = elapsed.wall,
                        .cpu = elapsed.thread_cpu,
                        .run_queue = elapsed.run_queue,
                        .stolen = elapsed.stolen};
  }
}

Tally Alone::time_team(std::size_t stage, double seconds, const Rig::Upcoming& items,
                       const RankSync& ranks) {
  const std::size_t lane = rig_->lane_of(stage);
  const LaneSpec& spec = rig_->lane(lane);
  rig_->before_slice(stage, spec.workers, items);
  ranks.meet();

  WindowCounter counter({.seconds = seconds}, spec.workers, wall_seconds);
  std::atomic<std::uint64_t> next = 0;
  std::atomic<bool> stopping = false;
  std::mutex mutex;
  Tally total;
  double untimed_seconds = 0;
  double workers_cpu = 0;
  double reported_cpu = 0;
  const double cpu_before = process_cpu_seconds();
  const auto run_worker = [&](Worker& worker) {
    Desk& desk = desks_[worker.thread];
    Instance& instance = *worker.instances[stage - spec.first];
    TimedCalls calls(instance, desk.scratch[stage - spec.first]);
    const double thread_cpu_before = thread_cpu_seconds();
    const Stopwatch stopwatch;
    for (std::uint32_t flags = 0; !stopping; flags = FUNNEL_CALL_INPUT_WAS_WAITING) {
      load_input(desk, stage, items.position, next++);
      calls.call(desk.packet, flags, next_slot(desk, stage));
      if (counter.count() && !ranks.has_peers()) {
        stopping = true;
      }
    }
    const Tally tally = calls.tally(stopwatch.elapsed(), 0);
    const std::scoped_lock lock(mutex);
    total += tally;
    untimed_seconds += rig_->readers_collide() ? 0 : calls.untimed_seconds();
    reported_cpu += instance.reported().cpu_seconds;
    workers_cpu += thread_cpu_seconds() - thread_cpu_before;
  };
  rig_->on_workers(lane, spec.workers, run_worker,
                   {.meanwhile = [&] { ranks.close_together(counter); },
                    .stop =
                        [&] {
                          counter.abandon();
                          stopping = true;
                        }});
  // Libraries' own threads, where the stage has not reported them.
  total.cpu += std::max(0.0, process_cpu_seconds() - cpu_before - workers_cpu - reported_cpu);
  const Window window = counter.windows().front();
  total.window_items = window.completions * (spec.batch ? rig_->spec().environment.batch_size : 1);
  total.window_seconds = window.seconds * total.wall / (total.wall + untimed_seconds);
  return total;
}

std::vector<Durations> Alone::take_durations() {
  return std::exchange(durations_, std::vector<Durations>(durations_.size()));
}

std::optional<double> Alone::time_item(std::uint64_t id, std::size_t stages) {
  Packet packet;
  rig_->feed().fill(packet, id);
  packet.ids[0] = id;
  std::optional<double> seconds = 0.0;
  for (std::size_t lane = 0; seconds && lane <= rig_->lane_of(stages - 1); ++lane) {
    const std::size_t places = std::min(stages, rig_->lane(lane).end) - rig_->lane(lane).first;
    rig_->on_workers(lane, 1, [&](Worker& worker) {
      for (std::size_t place = 0; seconds && place < places; ++place) {
        Instance& instance = *worker.instances[place];
        TimedCalls calls(instance, desks_[worker.thread].scratch[place]);
        const Stopwatch stopwatch;
        const bool passed = calls.call(packet, 0, nullptr);
        const Tally tally = calls.tally(stopwatch.elapsed(), 0);
        seconds = passed ? std::optional(*seconds + tally.wall - tally.run_queue - tally.stolen)
                         : std::nullopt;
      }
    });
  }
  return seconds;
}

void Alone::forget() {
  for (Recording& recording : recordings_) {
    recording.clear();
  }
}

void Alone::load_input(Desk& desk, std::size_t stage, std::uint64_t position,
                       std::uint64_t index) const {
  if (stage == rig_->sample_stages()) {
    desk.packet = collator_->example();
  } else if (stage == 0) {
    rig_->feed().fill(desk.packet, position + index);
  } else {
    const std::vector<Packet>& packets = recordings_[stage - 1].packets();
    desk.packet = packets[index % packets.size()];
  }
}

const funnel_buffer* Alone::next_slot(Desk& desk, std::size_t stage) const {
  if (stage + 1 != rig_->sample_stages() || desk.ring.data == nullptr) {
    return nullptr;
  }
  point_into(desk.slot, desk.ring, desk.ring_turns++ * desk.slot.bytes % desk.ring.bytes);
  return direct_ ? &desk.slot : nullptr;
}

bool Alone::is_recorded(std::size_t stage) const {
  if (stage + 1 == rig_->sample_stages()) {
    return probing_;
  }
  const LaneSpec& lane = rig_->lane(rig_->lane_of(stage));
  return stage + 1 < recordings_.size() && (lane.workers > 1 || stage + 1 == lane.end);
}

}  // namespace funnel
