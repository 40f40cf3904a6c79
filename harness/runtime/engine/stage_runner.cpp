#include "runtime/engine/stage_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "core/spec/lanes.hpp"
#include "runtime/plugin_host/inner_threads.hpp"

namespace funnel {

namespace {

std::vector<Worker> make_workers(const std::vector<LaneSpec>& lanes) {
  std::vector<Worker> workers;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    for (std::size_t index = 0; std::cmp_less(index, lanes[lane].workers); ++index) {
      workers.push_back({.thread = workers.size(), .index = index, .lane = lane});
    }
  }
  return workers;
}

}  // namespace

StageRunner::StageRunner(PointSpec spec)
    : spec_(std::move(spec)),
      sample_lanes_(sample_lane_count(spec_)),
      workers_(make_workers(spec_.lanes)),
      threads_(workers_.size()) {
  try {
    size_process_pools(spec_.stages);
    open_lanes(0, sample_lanes_);
    if (dataset_) {
      const Share& share = spec_.environment.share;
      if (std::cmp_less(dataset_->items, share.ranks)) {
        reject(fmt::format("the dataset has fewer items ({}) than there are ranks ({}).",
                           dataset_->items, share.ranks));
      }
      // An earlier point, or run, must not have warmed the items of this one.
      const std::uint64_t fresh_seed = share.ranks > 1 ? share.fresh_seed : std::random_device()();
      feed_.emplace(dataset_->items,
                    dataset_->cache_is_unmanaged ? fresh_seed : spec_.environment.measure.seed,
                    share);
      if (stages_[0]->knows_item_sizes()) {
        feed_->spread_by_size([this](std::uint64_t id) { return stages_[0]->item_bytes(id); });
      }
    } else {
      feed_.emplace(spec_.stages.front().input, spec_.environment);
    }
  } catch (...) {
    close();
    throw;
  }
}

StageRunner::~StageRunner() { close(); }

void StageRunner::open_batch_stages(const funnel_buffer& sample) {
  funnel_buffer input = sample;
  for (std::size_t index = sample_stages(); index < spec_.stages.size(); ++index) {
    StageSpec& stage = spec_.stages[index];
    stage.input = input;
    const funnel_traits planned = stage.traits;
    configure_stage(stage, spec_.environment);
    if (std::memcmp(&planned, &stage.traits, sizeof planned) != 0) {
      throw Error(ErrorKind::failed, "changed its traits once its input's shape was known",
                  stage.name);
    }
    input = stage.output;
  }
  open_lanes(sample_lanes_, spec_.lanes.size());
}

std::size_t StageRunner::sample_stages() const {
  return sample_lanes_ == 0 ? 0 : spec_.lanes[sample_lanes_ - 1].end;
}

bool StageRunner::is_recording() const {
  return std::ranges::any_of(workers_, [](const Worker& worker) {
    return std::ranges::any_of(worker.instances, &Instance::is_recording);
  });
}

std::vector<SkippedItem> StageRunner::skipped_items() {
  std::vector<SkippedItem> items;
  for (const auto& [id, item] : skips_.items()) {
    items.push_back(item);
    items.back().path = dataset_ ? stages_[0]->item_name(id) : fmt::format("generated item {}", id);
  }
  return items;
}

void StageRunner::on_workers(std::size_t lane, std::size_t count, const Job& job,
                             const ThreadPool::Control& control) {
  const std::size_t first = std::ranges::find(workers_, lane, &Worker::lane)->thread;
  threads_.run(first, first + count, [&](std::size_t thread) { job(workers_[thread]); }, control);
}

void StageRunner::on_all_workers(const Job& job, const ThreadPool::Control& control) {
  threads_.run(0, workers_.size(), [&](std::size_t thread) { job(workers_[thread]); }, control);
}

void StageRunner::before_slice(std::size_t stage, std::size_t workers, const Upcoming& upcoming) {
  if (stages_[stage]->library().plugin.before_slice == nullptr) {
    return;
  }
  constexpr std::uint64_t kMostAnnounced = 65536;
  const std::uint64_t count = spec_.stages[stage].is_source()
                                  ? std::min({upcoming.count, feed_->count(), kMostAnnounced})
                                  : 0;
  const std::size_t home = lane_of(stage);
  on_workers(home, workers, [&](Worker& worker) {
    std::vector<std::uint64_t> ids;
    for (std::uint64_t offset = worker.index; offset < count; offset += workers) {
      ids.push_back(feed_->id_at(upcoming.position + offset));
    }
    worker.instances[stage - lane(home).first]->before_slice(upcoming.cache, ids);
  });
}

std::size_t StageRunner::lane_of(std::size_t stage) const {
  return std::ranges::count_if(spec_.lanes,
                               [stage](const LaneSpec& lane) { return lane.end <= stage; });
}

void StageRunner::open_lanes(std::size_t first, std::size_t end) {
  for (std::size_t index = first; index < end; ++index) {
    const LaneSpec& opening = lane(index);
    for (std::size_t stage = opening.first; stage < opening.end; ++stage) {
      stages_.push_back(std::make_unique<Stage>(spec_.stages[stage], spec_.environment));
      if (stage > 0) {
        stages_[stage - 1]->feed(*stages_[stage]);
      }
      if (spec_.stages[stage].is_source()) {
        dataset_ = stages_[stage]->describe_dataset();
      }
    }
    on_workers(index, opening.workers, [&](Worker& worker) {
      for (std::size_t stage = opening.first; stage < opening.end; ++stage) {
        worker.instances.push_back(
            std::make_unique<Instance>(*stages_[stage], static_cast<int>(worker.index)));
      }
    });
  }
}

void StageRunner::close() {
  on_all_workers([](Worker& worker) { worker.instances.clear(); });
}

}  // namespace funnel
