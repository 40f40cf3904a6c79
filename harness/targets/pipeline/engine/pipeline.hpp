// Runs all the lanes together, a stretch at a time. Between stretches every queue and every
// half-built batch stays as it is, so none has to be filled again.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "targets/pipeline/engine/collator.hpp"
#include "targets/pipeline/engine/packet_queue.hpp"
#include "targets/pipeline/engine/rank_sync.hpp"
#include "targets/pipeline/engine/stage_runner.hpp"
#include "targets/pipeline/engine/stretch.hpp"

namespace funnel {

class Pipeline {
 public:
  // collator is null if samples are not gathered.
  Pipeline(StageRunner& runner, Collator* collator);

  Stretch run(const StretchPlan& plan, const RankSync& ranks = RankSync());

  // The position in the feed of the next item.
  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  // Where a worker is with its current packet. It outlasts a pause.
  struct alignas(64) Progress {
    QueuedPacket parcel;
    std::vector<Scratch> scratch;
    bool holding = false;
    std::size_t next_stage = 0;
    std::uint32_t call_flags = 0;
    std::optional<Slot> slot;
    Waiter waiter;
    LaneWork work;
  };

  // Until the pipeline pauses.
  template <typename OnDelivery>
  void work(Worker& worker, const OnDelivery& on_delivery);
  // These three return false if the pipeline pauses first.
  bool take(const Worker& worker, Progress& progress);
  bool run_stages(Worker& worker, Progress& progress);
  bool deliver(const Worker& worker, Progress& progress);
  bool run_hook(Instance& instance, Progress& progress) const;
  bool reserve_slot(Progress& progress);
  void pause();

  [[nodiscard]] bool gathers(const Worker& worker) const;

  StageRunner* runner_;
  Collator* collator_;
  bool direct_;
  bool has_other_ranks_;
  bool fans_out_;
  // The queue in front of each lane, where that is not the feed or the collator.
  std::vector<std::unique_ptr<PacketQueue>> queues_;
  std::vector<Progress> progress_;
  alignas(64) std::atomic<std::uint64_t> position_ = 0;
  alignas(64) std::atomic<bool> pausing_ = false;
};

}  // namespace funnel
