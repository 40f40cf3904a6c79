// Runs all the lanes together, in slices. Between slices every queue and every half-built batch
// stays as it is, so the slices add up to one long run.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "engine/clock_window.hpp"
#include "engine/collator.hpp"
#include "engine/packet_queue.hpp"
#include "engine/rig.hpp"
#include "engine/window.hpp"
#include "spec/measurement.hpp"

namespace funnel {

// The lane whose completions are timed, and how many: items, or batches for a batch lane.
struct PipelineSlice {
  std::size_t lane = 0;
  WindowSize window;
  // If given, for each stage: the parts of an item to count when it returns, in place of the whole
  // when the lane delivers. Any weights give the same rate in the long run. Those that follow the
  // work keep the items that lie half done in lanes and queues from blurring a short slice.
  std::vector<std::uint64_t> weights;
  // If given, the clock opens and closes the window, and its size above is only what to expect.
  std::optional<WindowTimes> times;
};

class Pipeline {
 public:
  // collator is null if samples are not gathered.
  Pipeline(Rig& rig, Collator* collator);

  // With peers, it starts and stops together with them.
  PipelineRound run(const PipelineSlice& slice, Peers* peers = nullptr);
  // While they sleep. It leaves no trace in the figures of other slices.
  PipelineRound run_lone(const PipelineSlice& slice);

  // The position in the feed of the next item.
  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  using DeviceSeconds = std::map<Channel, double>;

  struct Totals {
    double items = 0;
    double seconds = 0;
    double idle_seconds = 0;
    double hook_seconds = 0;
    double reported_cpu_seconds = 0;
    double run_queue_seconds = 0;
    double source_seconds = 0;
    double source_items = 0;
    DeviceSeconds device_seconds;

    Totals& operator+=(const Totals& other);
  };

  // Where a worker is with its current packet. It outlasts a pause.
  struct alignas(64) Progress {
    Parcel parcel;
    std::vector<Scratch> scratch;
    bool holding = false;
    std::size_t next_stage = 0;
    std::uint32_t call_flags = 0;
    std::optional<Slot> slot;
    Waiter waiter;
    Totals totals;
  };

  void work(Worker& worker);
  void count(std::uint64_t parts);
  bool may_stop_by_the_clock();
  // These three return false if the pipeline pauses first.
  bool take(const Worker& worker, Progress& progress);
  bool run_stages(Worker& worker, Progress& progress);
  bool deliver(const Worker& worker, Progress& progress);
  bool reserve_slot(Progress& progress);
  void pause();

  [[nodiscard]] bool gathers(const Worker& worker) const;
  [[nodiscard]] double least_seconds_per_item(std::size_t counted_lane) const;
  [[nodiscard]] double untimed_share(const std::vector<Totals>& lanes) const;

  Rig* rig_;
  Collator* collator_;
  bool direct_;
  bool has_other_ranks_;
  // The queue in front of each lane, where that is not the feed or the collator.
  std::vector<std::unique_ptr<PacketQueue>> queues_;
  std::vector<Progress> progress_;
  std::vector<Totals> lane_totals_;
  std::vector<Totals> lone_totals_;
  // Of the running slice.
  const PipelineSlice* slice_ = nullptr;
  std::optional<Hold> clock_hold_;
  std::mutex clock_hold_mutex_;
  std::optional<Window> window_;
  std::optional<ClockWindow> clock_window_;
  alignas(64) std::atomic<std::uint64_t> position_ = 0;
  alignas(64) std::atomic<bool> pausing_ = false;
};

}  // namespace funnel
