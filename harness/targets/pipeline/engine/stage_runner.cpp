#include "targets/pipeline/engine/stage_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "core/spec/lanes.hpp"
#include "targets/pipeline/plugin_host/inner_threads.hpp"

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

void tell_of_later_stages(std::vector<StageSpec>& stages) {
  std::uint32_t flags = FUNNEL_SETUP_OUTPUT_IS_UNREAD;
  for (std::size_t index = stages.size(); index-- > 0;) {
    StageSpec& stage = stages[index];
    stage.later_flags = flags;
    flags &= stage.has(FUNNEL_TRAIT_IGNORES_DATA) ? flags
                                                  : ~std::uint32_t{FUNNEL_SETUP_OUTPUT_IS_UNREAD};
    flags |= stage.has(FUNNEL_TRAIT_READS_ATTACHMENTS) ? FUNNEL_SETUP_ATTACHMENTS_ARE_READ : 0;
  }
}

}  // namespace

StageRunner::StageRunner(PointSpec spec) : spec_(std::move(spec)) {
  size_process_pools(spec_.stages);
  tell_of_later_stages(spec_.stages);
  if (spec_.stages.front().is_source()) {
    open_source();
  }
  sample_lanes_ = sample_lane_count(spec_);
  workers_ = make_workers(spec_.lanes);
  threads_.emplace(workers_.size());
  try {
    open_lanes(std::max<std::size_t>(sample_lanes_, dataset_ ? 1 : 0));
    const Share& share = spec_.environment.share;
    if (dataset_ && !has_indexes()) {
      constexpr std::uint64_t kEndless = std::uint64_t{1} << 40U;
      feed_.emplace(kEndless, spec_.environment.measure.seed, share);
    } else if (dataset_) {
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

// What the source turns out to be decides the first lane's workers.
void StageRunner::open_source() {
  StageSpec& planned = spec_.stages.front();
  Stage& source = *stages_.emplace_back(std::make_unique<Stage>(planned, spec_.environment));
  dataset_ = source.describe_dataset();
  LaneSpec& first = spec_.lanes.front();
  if (source.spec().gives_batches) {
    if (spec_.stages.size() > 1 &&
        (!spec_.stages[1].is_batch() || spec_.stages[1].has(FUNNEL_TRAIT_TAKES_RAGGED))) {
      throw Error(
          ErrorKind::bad_input,
          fmt::format("it gives whole batches, so {}, which takes single items, cannot follow it",
                      spec_.stages[1].name),
          planned.name);
    }
    planned.gives_batches = first.batch = true;
    planned.inner_threads = std::exchange(planned.workers, 1);
    first.workers = 1;
  } else if (source.is_stream()) {
    const std::uint64_t ranks = spec_.environment.share.ranks;
    const std::uint64_t parts = source.stream_parts();
    if (parts < ranks) {
      reject(fmt::format("the dataset has fewer shards ({}) than there are ranks ({}).", parts,
                         ranks));
    }
    if (std::cmp_less(parts / ranks, first.workers)) {
      warnings_.push_back(
          {"idle_workers",
           fmt::format("{} has {} for {}, so only {} ran. More will not help until the dataset is "
                       "split into more shards.",
                       planned.name, counted(static_cast<double>(parts), "shard"),
                       counted(static_cast<double>(first.workers * ranks), "worker"),
                       parts / ranks * ranks)});
      first.workers = static_cast<int>(parts / ranks);
      for (std::size_t stage = 0; stage < first.end; ++stage) {
        spec_.stages[stage].workers = first.workers;
      }
      source.set_workers(first.workers);
    }
  }
}

bool StageRunner::has_indexes() const {
  return dataset_ && !stages_[0]->is_stream() && !spec_.stages[0].gives_batches;
}

void StageRunner::open_batch_stages(const funnel_buffer& sample) {
  funnel_buffer input = sample;
  for (std::size_t index = stages_.size(); index < spec_.stages.size(); ++index) {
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
  open_lanes(spec_.lanes.size());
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
  threads_->run(first, first + count, [&](std::size_t thread) { job(workers_[thread]); }, control);
}

void StageRunner::on_all_workers(const Job& job, const ThreadPool::Control& control) {
  threads_->run(0, workers_.size(), [&](std::size_t thread) { job(workers_[thread]); }, control);
}

void StageRunner::before_slice(std::size_t stage, std::size_t workers, const Upcoming& upcoming) {
  if (stages_[stage]->library().plugin.before_slice == nullptr) {
    return;
  }
  constexpr std::uint64_t kMostAnnounced = 65536;
  const std::uint64_t count =
      stage == 0 && has_indexes() ? std::min({upcoming.count, feed_->count(), kMostAnnounced}) : 0;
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

void StageRunner::open_lanes(std::size_t end) {
  for (; open_lanes_ < end; ++open_lanes_) {
    const std::size_t index = open_lanes_;
    const LaneSpec& opening = lane(index);
    for (std::size_t stage = stages_.size(); stage < opening.end; ++stage) {
      stages_.push_back(std::make_unique<Stage>(spec_.stages[stage], spec_.environment));
      if (stage > 0) {
        stages_[stage - 1]->feed(*stages_[stage]);
      }
    }
    on_workers(index, opening.workers, [&](Worker& worker) {
      for (std::size_t stage = opening.first; stage < opening.end; ++stage) {
        worker.instances.push_back(
            std::make_unique<Instance>(*stages_[stage], static_cast<int>(worker.index)));
        worker.instances.back()->start();
      }
    });
  }
}

void StageRunner::close() {
  on_all_workers([](Worker& worker) { worker.instances.clear(); });
}

}  // namespace funnel
