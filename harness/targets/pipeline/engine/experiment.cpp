#include "targets/pipeline/engine/experiment.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/clock.hpp"
#include "core/analysis/limits.hpp"
#include "core/analysis/statistics.hpp"
#include "core/analysis/throughput.hpp"
#include "core/spec/lanes.hpp"
#include "planning/plan/memory_fit.hpp"
#include "system/gpu/observation.hpp"
#include "system/machine/descendants.hpp"
#include "targets/pipeline/engine/capacity_check.hpp"
#include "targets/pipeline/engine/gathering.hpp"
#include "targets/pipeline/engine/item_survey.hpp"
#include "targets/pipeline/engine/reference_work.hpp"
#include "targets/pipeline/engine/server_load.hpp"
#include "targets/pipeline/engine/suspension.hpp"
#include "targets/pipeline/plugin_host/code_digests.hpp"
#include "targets/pipeline/plugin_host/inner_threads.hpp"

namespace funnel {

namespace {

// Runs until each worker of the last lane has finished one item or batch.
StretchPlan first_lap(const PointSpec& point) {
  return {.lane = point.lanes.size() - 1,
          .windows = {.windows = 0},
          .expected_items = 3 * items_in_flight(point)};
}

std::vector<Durations> durations_in(const Stretch& stretch) {
  std::vector<Durations> durations(stretch.lanes.size());
  std::ranges::transform(stretch.lanes, durations.begin(), &LaneWork::durations);
  return durations;
}

std::optional<Latency> latency_of(std::size_t stage, std::size_t lane,
                                  std::span<const Stretch> stretches) {
  std::vector<double> seconds;
  for (const Stretch& stretch : stretches) {
    const auto& calls = stretch.lanes[lane].call_seconds;
    if (const auto found = calls.find(stage); found != calls.end()) {
      seconds.insert(seconds.end(), found->second.begin(), found->second.end());
    }
  }
  if (seconds.empty()) {
    return std::nullopt;
  }
  std::ranges::sort(seconds);
  const std::size_t count = seconds.size();
  return Latency{count, seconds[count / 2], seconds[count - 1 - (count / 100)]};
}

void add_to(std::vector<Durations>& totals, const std::vector<Durations>& more) {
  for (std::size_t lane = 0; lane < totals.size(); ++lane) {
    totals[lane] += more[lane];
  }
}

}  // namespace

Experiment::Experiment(const PointSpec& spec, RankSync ranks)
    : runner_(spec), solo_(runner_), passes_(runner_, solo_), ranks_(ranks) {
  std::span<const Packet> examples = solo_.probe();
  // The first item may be unusually large, so try another before refusing the point.
  if (probed_misfit(runner_.spec(), solo_.probed_bytes())) {
    examples = solo_.probe();
  }
  if (const std::optional<Error> misfit = probed_misfit(runner_.spec(), solo_.probed_bytes())) {
    throw Error(*misfit);
  }
  if (const std::optional<CollateSettings> settings = open_for_batches(runner_, examples)) {
    collator_.emplace(*settings, examples);
    collator_->skip_ahead(2 * items_in_flight(spec));
    solo_.gather_with(*collator_);
  }
  pipeline_.emplace(runner_, collator_ ? &*collator_ : nullptr);
  records_ = stage_records();
  if (spec.loads_server()) {
    return;
  }

  // For a stage that is replayed.
  constexpr int kMostTries = 800;
  for (int tries = 0; runner_.is_recording() && tries < kMostTries; ++tries) {
    run_stretch(first_lap(runner_.spec()));
  }
  first_touch_ = passes_.check_first_touch();
  const std::uint64_t suspensions = suspension_count();
  warm_up();
  if (suspension_count() != suspensions) {
    warm_up();
  }
  // Some facts are known only once a stage has run.
  records_ = stage_records();
}

void Experiment::warm_up() {
  const PointSpec& spec = runner_.spec();
  const double start = wall_seconds();
  PassCosts ignored;
  warm_up_ = run_pass(warm_up_pass(spec), pipeline_->position(), 0, ignored, RankSync());
  // While the first batch is in the batch stages, the loader gets as far ahead as it can.
  log_.in_pipeline = durations_in(run_stretch(first_lap(spec)));
  // The first ramp depends on how long items take, and the slow ones may be rare.
  const double seconds = std::min(0.05 * spec.environment.measure.max_seconds, 1.0);
  if (const Schedule next = schedule(); next.lap_seconds() < seconds) {
    StretchPlan plan = next.stretch(1);
    plan.windows = {.ramp_seconds = seconds, .windows = 0};
    log_.in_pipeline = durations_in(run_stretch(plan));
  }
  log_.solo = std::vector<Durations>(solo_.take_durations().size());
  warm_up_seconds_ = wall_seconds() - start;
}

Schedule Experiment::schedule() const {
  const PointSpec& spec = runner_.spec();
  Outlook outlook{
      .costs = stage_costs(records_, log_.rounds.empty() ? std::span(&warm_up_, 1) : log_.rounds),
      .durations = log_.in_pipeline,
      .elapsed_seconds = log_.seconds,
      .restarts = restarts_};
  outlook.items_per_second =
      log_.rounds.empty()
          ? find_limits(outlook.costs, spec.environment.usable_cores).front().items_per_second
          : measured_throughput(log_.rounds).items_per_second;
  return {spec, std::move(outlook)};
}

void Experiment::run_cycle(std::size_t windows) {
  previous_log_ = log_;
  const Schedule next = schedule();
  const double start = wall_seconds();
  const auto spent = [start] { return wall_seconds() - start; };

  std::vector<Round> rounds(windows, {.stages = std::vector<StageRound>(records_.size())});
  const PassPlan pass = next.pass();
  const double time_for_passes = next.pass_seconds() * static_cast<double>(windows);
  std::uint64_t position = pipeline_->position();
  const double batch_seconds_before = log_.pass_costs.batch_stage_seconds;
  for (Round& round : rounds) {
    round = run_pass(pass, position, log_.seconds + spent(), log_.pass_costs, ranks_);
    position += std::max(pass.solo_items, pass.recorded_items);
    // Batch stages have a separate time budget.
    const double in_batches = log_.pass_costs.batch_stage_seconds - batch_seconds_before;
    if (ranks_.any(spent() - in_batches > time_for_passes)) {
      break;
    }
  }
  add_to(log_.solo, solo_.take_durations());

  const StretchPlan plan = next.stretch(windows);
  const double speed_before = reference_speed();
  const Stretch& stretch = log_.stretches.emplace_back(run_stretch(plan, ranks_));
  double elapsed = log_.seconds + spent();
  const double reference_seconds = 2 / (speed_before + reference_speed());
  add_to(log_.in_pipeline, durations_in(stretch));
  const bool takes_out_hooks = !runner_.readers_collide();
  const std::vector<PipelineRound> together = rounds_of(stretch, runner_.spec(), takes_out_hooks);

  // The other ranks go on to the next meeting, and sleep there.
  ranks_.meet();
  const std::vector<PipelineRound> lone =
      has_lone_turn() ? rounds_of(run_stretch(plan), runner_.spec(), takes_out_hooks)
                      : std::vector<PipelineRound>(windows);
  ranks_.meet();

  for (std::size_t window = windows; window-- > 0;) {
    rounds[window].pipeline = together[window];
    rounds[window].lone = lone[window];
    rounds[window].reference_seconds = reference_seconds;
    rounds[window].elapsed_seconds = std::exchange(elapsed, elapsed - together[window].seconds);
  }
  log_.rounds.insert(log_.rounds.end(), rounds.begin(), rounds.end());
  log_.seconds += spent();
}

Measurement Experiment::measure_server() {
  // These send nothing, so they time the client alone. The first warms it up.
  const PassPlan plan{.solo_items = 8, .recorded_items = 8, .solo_batches = 2};
  Round alone;
  for (int pass = 0; pass < 2; ++pass) {
    PassCosts costs{.other_cache_seconds = 1};
    alone = run_pass(plan, pipeline_->position(), 0, costs, RankSync());
  }
  ServerLoad load = load_server(runner_, *pipeline_);
  for (const PipelineRound& window : load.rounds) {
    const bool is_first = log_.rounds.empty();
    log_.rounds.push_back(
        {.stages = is_first ? alone.stages : std::vector<StageRound>(records_.size()),
         .pipeline = window});
  }
  Measurement measurement = finish();
  measurement.load = load.machine;
  measurement.requests = std::move(load.requests);
  return measurement;
}

void Experiment::start_again() {
  ++restarts_;
  log_ = {.in_pipeline = log_.in_pipeline, .solo = log_.solo};
}

Round Experiment::run_pass(const PassPlan& plan, std::uint64_t position, double elapsed_seconds,
                           PassCosts& costs, const RankSync& ranks) {
  size_process_pools(runner_.spec().stages);
  Round round = passes_.run(plan, position, elapsed_seconds, costs, ranks);
  // Collate follows the last sample stage, if samples are gathered at all.
  const auto after_samples = static_cast<std::ptrdiff_t>(runner_.sample_stages());
  if (records_.size() == round.stages.size()) {
    std::rotate(round.stages.begin() + after_samples, round.stages.end() - 1, round.stages.end());
  }
  round.stages.resize(records_.size());
  return round;
}

Stretch Experiment::run_stretch(const StretchPlan& plan, const RankSync& ranks) {
  size_process_pools(runner_.spec().stages);
  return pipeline_->run(plan, ranks);
}

bool Experiment::has_lone_turn() const {
  const Environment& environment = runner_.spec().environment;
  const auto ranks = static_cast<std::uint64_t>(environment.share.ranks);
  const std::uint64_t turn =
      shuffled((log_.stretches.size() - 1) % ranks, ranks, environment.measure.seed);
  return ranks > 1 && std::cmp_equal(turn, environment.share.rank);
}

// On the loader's own threads, since the cores of a virtual machine change speed one by one.
double Experiment::reference_speed() {
  const auto cores = static_cast<int>(runner_.spec().environment.usable_cores);
  std::vector<double> speeds(std::clamp(cores, 1, runner_.lane(0).workers));
  runner_.on_workers(0, speeds.size(), [&speeds](Worker& worker) {
    speeds[worker.index] = 1 / time_reference_work();
  });
  return mean_of(speeds);
}

Standing Experiment::standing() const {
  Standing standing{.rate = measured_throughput(log_.rounds),
                    .lap_seconds = schedule().lap_seconds()};
  for (const Round& round : log_.rounds) {
    standing.counted_items += round.pipeline.items;
  }
  // The lanes' variances add, and count against the time of the whole loader.
  double mean = 0;
  double variance = 0;
  for (const Durations& lane : std::span(log_.solo).first(runner_.sample_lanes())) {
    mean += lane.mean();
    variance += lane.variance();
  }
  standing.item_variation = mean > 0 ? std::sqrt(variance) / mean : 0;
  return standing;
}

std::optional<std::string> Experiment::exceeded_capacity() const {
  return funnel::exceeded_capacity(measured_throughput(log_.rounds).items_per_second,
                                   log_.stretches, runner_.spec());
}

Measurement Experiment::finish() {
  Measurement measurement{
      .stages = stage_records(),
      .rounds = log_.rounds,
      .precise = is_precise(measured_throughput(log_.rounds), runner_.spec().environment.measure),
      .dataset = runner_.dataset(),
      .skipped = runner_.skipped_items()};
  for (std::size_t stage = 0; stage < runner_.spec().stages.size(); ++stage) {
    const std::vector<Warning>& warnings = runner_.stage(stage).notes().warnings;
    measurement.warnings.insert(measurement.warnings.end(), warnings.begin(), warnings.end());
  }
  measurement.warnings.insert(measurement.warnings.end(), runner_.warnings().begin(),
                              runner_.warnings().end());
  // To the analysis, a source of whole batches is a loader like any other.
  StageRecord& first = measurement.stages.front();
  first.batch = first.batch && !first.source;
  if (!has_images(runner_.spec()) && runner_.dataset().value_or(DatasetInfo{}).median_width == 0 &&
      std::ranges::none_of(measurement.stages, [](const StageRecord& stage) {
        return stage.facts.contains(FUNNEL_FACT_ITEM);
      })) {
    first.facts[FUNNEL_FACT_ITEM] = "item";
  }
  if (first_touch_) {
    measurement.warnings.push_back(*first_touch_);
  }
  if (collator_ && collator_->settings().sample.kind != FUNNEL_KIND_NONE) {
    const funnel_buffer& sample = collator_->settings().sample;
    measurement.sample_shape.assign(sample.shape, sample.shape + sample.rank);
  }
  return measurement;
}

void Experiment::add_survey(Measurement& measurement) {
  const MeasureSettings& settings = runner_.spec().environment.measure;
  if (settings.survey) {
    measurement.helper_process_bytes = descendants_memory_bytes();
    measurement.survey = runner_.has_indexes()
                             ? survey_items(runner_, solo_, settings.max_seconds / 3)
                             : std::nullopt;
  } else if (settings.time_items && runner_.has_indexes() && runner_.dataset()->profile) {
    measurement.survey = survey_items(runner_, solo_, settings.max_seconds / 15);
  }
}

std::vector<GpuState> Experiment::gpus_under_load() {
  std::set<std::string> bus_ids;
  for (const StageRecord& record : records_) {
    bus_ids.insert(record.fact(FUNNEL_FACT_PCI_BUS_ID));
  }
  bus_ids.erase("");
  return observe_gpus(bus_ids, [this] {
    // NVML averages over as much as a second, and a stretch may be shorter.
    StretchPlan plan = schedule().stretch(kMostWindows);
    plan.windows = {
        .ramp_seconds = std::min(1.5, runner_.spec().environment.measure.max_seconds / 2),
        .windows = 0};
    run_stretch(plan);
  });
}

std::vector<StageRecord> Experiment::stage_records() const {
  std::vector<StageRecord> records;
  for (std::size_t index = 0; index < runner_.spec().stages.size(); ++index) {
    const StageSpec& stage = runner_.spec().stages[index];
    const std::size_t lane = runner_.lane_of(index);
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
                       .facts = with_digests(runner_.stage(index).notes().facts, stage),
                       .latency = latency_of(index, lane, log_.stretches)});
    if (records.back().fact(FUNNEL_FACT_RESOURCE) == "gpu") {
      records.back().resource = FUNNEL_RESOURCE_GPU;
    }
    if (stage.gives_batches && records.back().fact("workers_used") == "1") {
      records.back().inner_threads = 1;
    }
    if (collator_ && index + 1 == runner_.sample_stages()) {
      records.push_back({.name = kCollate,
                         .stage = kCollate,
                         .backend = "harness",
                         .lane = lane,
                         .workers = stage.workers});
    }
  }
  return records;
}

}  // namespace funnel
