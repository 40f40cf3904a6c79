// A sweep point's stages, opened, with the threads and instances that run them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/spec/point_spec.hpp"
#include "targets/pipeline/engine/feed.hpp"
#include "targets/pipeline/engine/skip_log.hpp"
#include "targets/pipeline/engine/thread_pool.hpp"
#include "targets/pipeline/plugin_host/instance.hpp"
#include "targets/pipeline/plugin_host/stage.hpp"

namespace funnel {

struct Worker {
  // Its index among all the point's workers, and its index within its lane.
  std::size_t thread = 0;
  std::size_t index = 0;
  std::size_t lane = 0;
  // One for each stage of the lane.
  std::vector<std::unique_ptr<Instance>> instances;
};

class StageRunner {
 public:
  // Opens the source and the sample stages. The first lane of spec() may then differ from the
  // plan's.
  explicit StageRunner(PointSpec spec);
  ~StageRunner();
  StageRunner(const StageRunner&) = delete;
  StageRunner& operator=(const StageRunner&) = delete;

  // These come later, since the shape of a sample may have to be found by making some.
  void open_batch_stages(const funnel_buffer& sample);

  [[nodiscard]] const PointSpec& spec() const { return spec_; }
  [[nodiscard]] const LaneSpec& lane(std::size_t index) const { return spec_.lanes[index]; }
  // Sample lanes come first.
  [[nodiscard]] std::size_t sample_lanes() const { return sample_lanes_; }
  [[nodiscard]] std::size_t sample_stages() const;
  [[nodiscard]] std::size_t worker_count() const { return workers_.size(); }
  [[nodiscard]] Stage& stage(std::size_t index) const { return *stages_[index]; }
  [[nodiscard]] const Feed& feed() const { return *feed_; }
  [[nodiscard]] const std::optional<DatasetInfo>& dataset() const { return dataset_; }
  // Whether there is a source, and it fetches the item that it is asked for.
  [[nodiscard]] bool has_indexes() const;
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }
  // With few items, a source's workers wait in before_item for their turn at one. That time cannot
  // be left out, or one reader's work would count as many readers'.
  [[nodiscard]] bool readers_collide() const {
    return dataset_ && DatasetInfo{.items = feed_->count()}.is_small_for(lane(0).workers);
  }
  // Whether an instance of a replayed stage has yet to make real calls.
  [[nodiscard]] bool is_recording() const;
  SkipLog& skips() { return skips_; }
  std::vector<SkippedItem> skipped_items();

  using Job = std::function<void(Worker&)>;
  // Each runs the job on the workers' own threads, and waits.
  void on_workers(std::size_t lane, std::size_t count, const Job& job,
                  const ThreadPool::Control& control = {});
  void on_all_workers(const Job& job, const ThreadPool::Control& control = {});

  // What is about to be read: `count` items of the feed, from `position`.
  struct Upcoming {
    std::uint64_t position = 0;
    std::uint64_t count = 0;
    std::uint32_t cache = FUNNEL_CACHE_UNSPECIFIED;
  };
  // Runs a stage's before_slice on the first `workers` workers of its lane.
  void before_slice(std::size_t stage, std::size_t workers, const Upcoming& upcoming);
  [[nodiscard]] std::size_t lane_of(std::size_t stage) const;

 private:
  void open_source();
  // Those that are not open yet, up to `end`.
  void open_lanes(std::size_t end);
  void close();

  PointSpec spec_;
  std::size_t sample_lanes_ = 0;
  std::size_t open_lanes_ = 0;
  std::vector<Warning> warnings_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::optional<DatasetInfo> dataset_;
  std::optional<Feed> feed_;
  SkipLog skips_;
  std::vector<Worker> workers_;
  std::optional<ThreadPool> threads_;
};

}  // namespace funnel
