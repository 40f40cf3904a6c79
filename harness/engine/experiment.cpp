#include "engine/experiment.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "analysis/limits.hpp"
#include "analysis/statistics.hpp"
#include "analysis/throughput.hpp"
#include "engine/gathering.hpp"
#include "engine/item_survey.hpp"
#include "engine/reference_work.hpp"
#include "gbench/gbench.hpp"
#include "gpu/observation.hpp"
#include "host/inner_threads.hpp"
#include "machine/descendants.hpp"
#include "room/fit.hpp"
#include "spec/lanes.hpp"
#include "util/clock.hpp"

namespace funnel {

namespace {

template <typename Body>
double seconds_for(const Body& body) {
  const double start = wall_seconds();
  body();
  return wall_seconds() - start;
}

}  // namespace

Experiment::Experiment(const PointSpec& spec, Peers* peers) : rig_(spec), alone_(rig_) {
  std::span<const Packet> examples = alone_.probe();
  // One large image among small ones is no reason to refuse.
  if (probed_misfit(spec, alone_.probed_bytes())) {
    examples = alone_.probe();
  }
  if (const std::optional<Error> misfit = probed_misfit(spec, alone_.probed_bytes())) {
    throw Error(*misfit);
  }
  if (const std::optional<CollateSettings> settings = open_for_batches(rig_, examples)) {
    collator_.emplace(*settings, examples);
    collator_->skip_ahead(2 * items_in_flight(spec));
    alone_.gather_with(*collator_);
  }
  pipeline_.emplace(rig_, collator_ ? &*collator_ : nullptr);
  records_ = stage_records();

  warm_up_seconds_ = seconds_for([&] {
    finish_recording();
    warm_up_ = run(plan_warm_up(rig_.spec()), {});
  });
  batch_stage_seconds_ = 0;
  // Some facts are known only once a stage has run.
  records_ = stage_records();
  peers_ = peers;
}

void Experiment::finish_recording() {
  constexpr int kMostTries = 100;
  const std::size_t last = rig_.spec().lanes.size() - 1;
  for (int tries = 0; rig_.is_recording() && tries < kMostTries; ++tries) {
    size_process_pools(rig_.spec().stages);
    pipeline_->run({last, {0, rig_.lane(last).batch ? 1 : 8 * items_in_flight(rig_.spec())}});
  }
}

void Experiment::run_round() {
  const PointSpec& spec = rig_.spec();
  const std::span<const Round> known = rounds_.empty() ? std::span(&warm_up_, 1) : rounds_;
  const std::vector<StageCost> costs = stage_costs(records_, known);
  const double rate =
      rounds_.empty() ? find_limits(costs, spec.environment.usable_cores).front().items_per_second
                      : measured_throughput(rounds_).items_per_second;
  const Extras extras = choose_extras();
  seconds_ += seconds_for([&] {
    const SlicePlan plan = plan_round(spec, costs, rate);
    Round round = run(plan, extras);
    round.lone = take_lone_turn(plan.pipeline);
    rounds_.push_back(std::move(round));
  });
  rounds_.back().elapsed_seconds = seconds_;
}

Experiment::Extras Experiment::choose_extras() {
  constexpr std::uint8_t kBatchStages = 1;
  constexpr std::uint8_t kNoOtherCache = 2;
  const std::optional<WindowSize> other_cache = other_cache_window();
  std::uint8_t votes = (batch_stage_seconds_ <= 0.2 * seconds_ ? kBatchStages : 0) |
                       (other_cache ? 0 : kNoOtherCache);
  votes = peers_ == nullptr ? votes : peers_->meet(votes);
  Extras extras{.batch_stages = (votes & kBatchStages) != 0};
  if ((votes & kNoOtherCache) == 0) {
    extras.other_cache = other_cache;
  }
  return extras;
}

void Experiment::meet() {
  if (peers_ != nullptr) {
    peers_->meet();
  }
}

// The others go on to the next meeting, and sleep there.
PipelineRound Experiment::take_lone_turn(const PipelineSlice& slice) {
  const Environment& environment = rig_.spec().environment;
  const auto ranks = static_cast<std::uint64_t>(environment.share.ranks);
  meet();
  const std::uint64_t turn = shuffled(rounds_.size() % ranks, ranks, environment.measure.seed);
  return ranks > 1 && std::cmp_equal(turn, environment.share.rank) ? pipeline_->run_lone(slice)
                                                                   : PipelineRound{};
}

Round Experiment::run(const SlicePlan& plan, const Extras& extras) {
  const PointSpec& spec = rig_.spec();
  size_process_pools(spec.stages);
  Round round{.stages = std::vector<StageRound>(records_.size())};
  Tallies solo(spec.stages.size() + 1);

  std::vector<TimedSlice> slices;
  const auto add = [&slices](const std::string& name, double* spent, auto body) {
    slices.push_back({name, [spent, body] {
                        const double seconds = seconds_for(body);
                        if (spent != nullptr) {
                          *spent += seconds;
                        }
                        return seconds;
                      }});
  };
  if (extras.other_cache) {
    const std::uint32_t other =
        rig_.dataset()->cache == FUNNEL_CACHE_COLD ? FUNNEL_CACHE_WARM : FUNNEL_CACHE_COLD;
    add("other_cache", &other_cache_seconds_, [&, other] {
      other_cache_ += round.other_cache = time_team(0, *extras.other_cache, other);
    });
  }
  add("solo/samples", nullptr, [&] {
    meet();
    const std::uint64_t position = position_for(plan.solo_items + plan.recorded_items);
    alone_.time_sample_stages(position, plan.solo_items, plan.recorded_items, solo);
  });
  if (extras.batch_stages) {
    add("solo/batches", &batch_stage_seconds_, [&] {
      meet();
      alone_.time_batch_stages(plan.solo_batches, solo);
    });
  }
  for (std::size_t stage = spec.stages.size(); stage-- > 0;) {
    const StageSpec& timed = spec.stages[stage];
    if (timed.workers > 1 && (extras.batch_stages || !timed.is_batch())) {
      add("team/" + timed.name, timed.is_batch() ? &batch_stage_seconds_ : nullptr, [&, stage] {
        round.stages[record_of(stage)].team =
            time_team(stage, plan.teams[stage], FUNNEL_CACHE_UNSPECIFIED);
      });
    }
  }
  slices.push_back({"pipeline", [&] {
                      alone_.forget();
                      const double before = reference_speed();
                      round.pipeline = pipeline_->run(plan.pipeline, peers_);
                      round.reference_seconds = 2 / (before + reference_speed());
                      return round.pipeline.seconds;
                    }});
  round.pipeline.seconds = run_slices(slices).back();

  for (std::size_t stage = 0; stage < spec.stages.size(); ++stage) {
    round.stages[record_of(stage)].solo = solo[stage];
  }
  if (records_.size() > spec.stages.size()) {
    round.stages[rig_.sample_stages()].solo = solo.back();
  }
  return round;
}

Tally Experiment::time_team(std::size_t stage, WindowSize size, std::uint32_t cache) {
  const std::uint64_t most = size.ramp + size.counted + rig_.spec().stages[stage].workers;
  return alone_.time_team(stage, size, position_for(stage == 0 ? most : 0), cache, peers_);
}

// On the loader's own threads, since the cores of a virtual machine change speed one by one.
double Experiment::reference_speed() {
  const auto cores = static_cast<int>(rig_.spec().environment.usable_cores);
  std::vector<double> speeds(std::clamp(cores, 1, rig_.lane(0).workers));
  rig_.on_workers(0, speeds.size(),
                  [&speeds](Worker& worker) { speeds[worker.rank] = 1 / time_reference_work(); });
  return mean_of(speeds);
}

std::uint64_t Experiment::position_for(std::uint64_t items) {
  if (!rig_.dataset() || !rig_.dataset()->cache_is_unmanaged) {
    return pipeline_->position();
  }
  // As far from the pipeline's items as the dataset allows.
  return (rig_.feed().count() / 2) + std::exchange(fetched_alone_, fetched_alone_ + items);
}

bool Experiment::is_precise() const {
  // Fewer rounds agree by chance too often to stop on.
  constexpr std::size_t kLeastRounds = 10;
  return rounds_.size() >= kLeastRounds && measured_throughput(rounds_).margin.value_or(1) * 100 <=
                                               rig_.spec().environment.measure.precision_percent;
}

Measurement Experiment::finish() {
  Measurement measurement{.stages = stage_records(),
                          .rounds = rounds_,
                          .precise = is_precise(),
                          .dataset = rig_.dataset(),
                          .skipped = rig_.skipped_items()};
  for (std::size_t stage = 0; stage < rig_.spec().stages.size(); ++stage) {
    const std::vector<Warning>& warnings = rig_.stage(stage).notes().warnings;
    measurement.warnings.insert(measurement.warnings.end(), warnings.begin(), warnings.end());
  }
  if (collator_ && collator_->settings().sample.kind != FUNNEL_KIND_NONE) {
    const funnel_buffer& sample = collator_->settings().sample;
    measurement.sample_shape.assign(sample.shape, sample.shape + sample.rank);
  }
  return measurement;
}

void Experiment::add_survey(Measurement& measurement) {
  const MeasureSettings& settings = rig_.spec().environment.measure;
  if (settings.survey) {
    measurement.helper_process_bytes = descendants_memory_bytes();
    measurement.survey =
        rig_.dataset() ? survey_items(rig_, alone_, settings.max_seconds / 3) : std::nullopt;
  } else if (settings.time_items && rig_.dataset() && rig_.dataset()->profile) {
    measurement.survey = survey_items(rig_, alone_, settings.max_seconds / 15);
  }
}

std::vector<GpuState> Experiment::gpus_under_load() {
  std::set<std::string> bus_ids;
  for (const StageRecord& record : records_) {
    bus_ids.insert(record.fact(FUNNEL_FACT_PCI_BUS_ID));
  }
  bus_ids.erase("");
  return observe_gpus(bus_ids, [this] {
    // NVML averages over as much as a second, and a round's slices are far shorter.
    constexpr double kSeconds = 1.5;
    const PointSpec& spec = rig_.spec();
    const std::size_t last = spec.lanes.size() - 1;
    const double items = std::min(kSeconds, spec.environment.measure.max_seconds / 2) *
                         measured_throughput(rounds_).items_per_second;
    const double calls = items / (spec.lanes[last].batch ? spec.environment.batch_size : 1);
    size_process_pools(spec.stages);
    pipeline_->run({last, {0, static_cast<std::uint64_t>(std::ceil(calls))}});
  });
}

std::vector<StageRecord> Experiment::stage_records() const {
  std::vector<StageRecord> records;
  for (std::size_t index = 0; index < rig_.spec().stages.size(); ++index) {
    const StageSpec& stage = rig_.spec().stages[index];
    const std::size_t lane = rig_.lane_of(index);
    records.push_back({.name = stage.name,
                       .stage = stage.stage,
                       .backend = stage.backend,
                       .lane = lane,
                       .workers = stage.workers,
                       .inner_threads = stage.inner_threads,
                       .device = stage.device,
                       .resource = stage.traits.resource,
                       .source = stage.is_source(),
                       .batch = stage.is_batch(),
                       .emulated = stage.has(FUNNEL_TRAIT_EMULATED),
                       .to_host = stage.channel().to_host,
                       .facts = rig_.stage(index).notes().facts});
    if (records.back().fact(FUNNEL_FACT_RESOURCE) == "gpu") {
      records.back().resource = FUNNEL_RESOURCE_GPU;
    }
    if (collator_ && index + 1 == rig_.sample_stages()) {
      records.push_back({.name = kCollate,
                         .stage = kCollate,
                         .backend = "harness",
                         .lane = lane,
                         .workers = stage.workers});
    }
  }
  return records;
}

std::optional<WindowSize> Experiment::other_cache_window() const {
  if (!rig_.dataset() || !rig_.dataset()->time_both_caches ||
      other_cache_seconds_ > 0.06 * seconds_) {
    return std::nullopt;
  }
  const double rate =
      other_cache_.items == 0 ? 0 : other_cache_.window_items / other_cache_.window_seconds;
  return team_window(rig_.lane(0).workers, rate, 0.01);
}

std::size_t Experiment::record_of(std::size_t stage) const {
  const bool after_collate =
      records_.size() > rig_.spec().stages.size() && stage >= rig_.sample_stages();
  return stage + (after_collate ? 1 : 0);
}

}  // namespace funnel
