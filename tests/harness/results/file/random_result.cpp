#include "harness/results/file/random_result.hpp"

#include <string>
#include <vector>

#include "funnel/plugin.h"

namespace funnel::test {
namespace {

// Braced lists are evaluated in order, so a seed gives the same result with any compiler.
class Inventor {
 public:
  explicit Inventor(Chance& chance) : chance_(&chance) {}

  Result result() {
    Result made{.version = text(), .compiler = text(), .method = text(), .label = text()};
    made.price_per_hour = maybe(figure());
    made.command = several(3, [this] { return text(); });
    made.config = flag() ? "{}" : R"({"sweep":{"a":[1,0.5,"NaN",null]},"benchmarks":[1]})";
    made.context = flag() ? "{}" : R"({"num_cpus":2,"caches":[{"size":32768}]})";
    made.machine = machine();
    made.launcher = text();
    made.ranks = several(2, [this] { return rank(); });
    made.dataset = dataset();
    made.traffic = {count(), count(), bytes()};
    made.run_warnings = warnings("run_");
    made.repeat = whole();
    made.complete = flag();
    std::int64_t batch_size = 0;
    made.points = several(4, [&] { return point(++batch_size, made.ranks.size()); });
    made.planned_points = made.points.size() + chance_->uniform(0, 2);
    if (!made.points.empty() && flag()) {
      made.advice = advice(chance_->uniform(0, static_cast<int>(made.points.size()) - 1));
    }
    return made;
  }

 private:
  bool flag() { return chance_->one_in(2); }
  int whole() { return chance_->uniform(1, 99); }
  unsigned count() { return chance_->uniform(0, 3000); }
  std::uint64_t bytes() { return std::uint64_t{count()} * 1'000'000'007; }
  double figure() {
    const double digits = chance_->uniform(1, 9999);
    return digits / chance_->among({1, 10, 1000, 1'000'000});
  }
  double seconds() { return figure() * 1e-6; }
  std::string text() {
    std::string made;
    for (int left = chance_->uniform(0, 3); left > 0; --left) {
      made += chance_->among({"a", "é𝄞", "\"", "\\", "\n", "\x01", "NaN", "-inf", "]}", "1.0"});
    }
    return made;
  }
  template <typename Part>
  std::optional<Part> maybe(const Part& part) {
    return flag() ? std::optional(part) : std::nullopt;
  }
  template <typename Make>
  std::vector<std::invoke_result_t<Make>> several(int most, const Make& make) {
    std::vector<std::invoke_result_t<Make>> made;
    for (int left = chance_->uniform(0, most); left > 0; --left) {
      made.push_back(make());
    }
    return made;
  }
  std::vector<std::string> texts() {
    return several(2, [this] { return text(); });
  }
  std::vector<Warning> warnings(const std::string& prefix) {
    return several(2, [&] { return Warning{prefix + text(), text()}; });
  }

  Machine machine() {
    return {.hostname = text(),
            .instance_type = text(),
            .cpu_model = text(),
            .kernel = text(),
            .boot_id = text(),
            .host_cpus = whole(),
            .affinity_cpus = whole(),
            .physical_cores = whole(),
            .cpu_quota = maybe(figure()),
            .usable_cores = figure(),
            .memory_bytes = bytes(),
            .available_bytes = bytes()};
  }

  Rank rank() {
    return {.machine = machine(),
            .local_rank = whole(),
            .cpus = text(),
            .cores = figure(),
            .gpu = text()};
  }

  Spread spread() { return {bytes(), bytes(), bytes(), bytes(), bytes()}; }

  DatasetProfile profile() {
    return {spread(),
            several(2, [this] { return LargeItem{text(), bytes()}; }),
            {count(), count(), {{"jpeg", count()}}, count(), spread(), spread(), spread()}};
  }

  ItemSurvey item_times() {
    return {count(), seconds(), several(2, [this] { return CostlyItem{text(), seconds()}; })};
  }

  DatasetSummary dataset() {
    DatasetInfo info{1 + bytes(), bytes(), bytes(), count(), count(), text()};
    info.profile = maybe(profile());
    return {.info = maybe(info),
            .path = maybe(text()),
            .synthetic = flag(),
            .skipped = several(7, [this] { return SkippedItem{text(), text(), text()}; }),
            .storage = maybe(Storage{text(), text(), text()}),
            .item_times = maybe(item_times()),
            .timed_point = count()};
  }

  Throughput throughput() {
    Throughput made{.items_per_second = figure(),
                    .rounds = count(),
                    .cpu_seconds_per_item = seconds(),
                    .untimed_share = figure(),
                    .reference_seconds = maybe(seconds())};
    if (flag()) {
      made.low = figure();
      made.high = figure();
    }
    return made;
  }

  StageCost stage(std::size_t index) {
    const bool source = index == 0 && flag();
    return {.record = {.name = "s" + std::to_string(index),
                       .stage = text(),
                       .backend = text(),
                       .lane = count(),
                       .workers = whole(),
                       .inner_threads = whole(),
                       .device = whole(),
                       .resource = count() % (FUNNEL_RESOURCE_GPU + 1),
                       .source = source,
                       .batch = !source && flag(),
                       .emulated = flag(),
                       .to_host = flag(),
                       .facts = {{FUNNEL_FACT_ITEM, text()}},
                       .latency = maybe(Latency{count(), seconds(), seconds()})},
            .wall = seconds(),
            .cpu = seconds(),
            .asleep = seconds(),
            .without_core = seconds(),
            .device = flag() ? seconds() : 0,
            .loaded_cpu = seconds(),
            .loaded_asleep = seconds(),
            .items_per_second = figure(),
            .counters = {{chance_->among<const char*>({FUNNEL_COUNTER_FLOPS, FUNNEL_COUNTER_BYTES}),
                          figure()},
                         {"own", -figure()}},
            .part_seconds = {{"part", seconds()}},
            .cache_observed =
                source ? chance_->among<const char*>({"cold", "warm", "unverified"}) : ""};
  }

  Bottleneck bottleneck() {
    return {text(), chance_->among<const char*>({"cpu", "gpu", "lock"}), texts(),
            maybe(CostliestPart{text(), figure(), texts()})};
  }

  GpuState gpu() {
    return {text(),         maybe(figure()), maybe(count()), maybe(count()),
            maybe(count()), maybe(bytes()),  maybe(bytes()), maybe<std::uint64_t>(count()),
            maybe(count()), maybe(count()),  maybe(count()), maybe(count()),
            maybe(count()), maybe(count()),  maybe(figure())};
  }

  Analysis analysis() {
    Analysis made{.measured = throughput(), .precise = flag(), .predicted = figure()};
    for (int left = chance_->uniform(1, 3); left > 0; --left) {
      made.stages.push_back(stage(made.stages.size()));
      made.limits.push_back({static_cast<LimitKind>(count() % kLimitKinds.size()),
                             text(),
                             {count() % made.stages.size()},
                             figure(),
                             figure(),
                             figure(),
                             flag()});
    }
    made.bottleneck = bottleneck();
    made.other_cache =
        maybe(OtherCache{made.stages[0].cache_observed == "cold" ? "warm" : "cold", figure()});
    made.load = {figure(), figure(), figure()};
    made.gpus = several(2, [this] { return gpu(); });
    made.warnings = warnings("point_");
    return made;
  }

  StepAnalysis steps() {
    const NamedShare share{text(), figure()};
    const NamedSpan span{text(), figure(), figure()};
    const IdleCause cause{flag() ? "sync" : "launches",
                          {text(), text(), whole()},
                          flag(),
                          text(),
                          text(),
                          text(),
                          text(),
                          figure(),
                          maybe(figure()),
                          maybe(figure())};
    const GpuTime gpu{text(),   whole(),  figure(),
                      figure(), figure(), figure(),
                      figure(), {cause},  {{text(), figure(), maybe(figure()), text()}},
                      figure(), figure(), {{{text(), text(), maybe(flag())}, figure()}},
                      {share},  {span},   {figure(), figure()}};
    return {whole(), figure(), maybe(figure()), {figure(), figure(), figure(), figure(), figure()},
            {share}, {span},   maybe(gpu)};
  }

  ScriptAnalysis script() {
    const auto time = [this] { return LoopTime{figure(), figure(), figure(), figure(), figure()}; };
    const auto function = [this] {
      return CostlyFunction{{text(), text(), whole()}, text(),   text(), figure(), figure(), text(),
                            maybe(figure()),           figure(), text(), text()};
    };
    return {.loops = {{time(), whole(), 1.0 * count(), maybe(figure()), several(2, time), text(),
                       text(), maybe(EpochGap{figure(), figure(), figure(), figure()}),
                       maybe(figure()), maybe(whole())},
                      {time(), whole(), 1.0 * count(), maybe(figure())}},
            .functions = several(2, function),
            .findings = warnings(""),
            .stack_seconds = {{texts(), figure()}},
            .steps = maybe(steps())};
  }

  void add_server(Analysis& analysis) {
    analysis.requests = {{bytes(), count(), count(), count(), text()},
                         whole(),
                         figure(),
                         seconds(),
                         seconds(),
                         text()};
    ScriptAnalysis inside = script();
    inside.loops.clear();
    analysis.server = maybe(
        ServerAnalysis{text(), text(), text(), figure(), text(), figure(), text(), text(), inside});
  }

  Scaling scaling(std::size_t ranks) {
    return {throughput(), several(2, [&] { return count() % ranks; }), count() % ranks,
            maybe(Efficiency{figure(), figure(), maybe(figure()), maybe(figure()), text()})};
  }

  PointResult point(std::int64_t batch_size, std::size_t ranks) {
    PointResult made;
    made.workload = {{"a.set", chance_->among<Value>({true, -3, 0.1, 2.0, 1e300, "2", "[1]"})}};
    made.params = {{"batch_size", batch_size}, *made.workload.begin()};
    made.runs = several(2, [this] { return throughput(); });
    const int status = chance_->uniform(0, 5);
    if (status == 0) {
      made.failure = {text(), text(), flag()};
    } else if (status == 1) {
      made.forecast = {figure(), bottleneck(), flag()};
    } else if (status > 2) {
      made.analysis = analysis();
      if (chance_->uniform(0, 3) == 0) {
        add_server(*made.analysis);
      } else {
        made.analysis->script = maybe(script());
      }
      while (made.analysis->ranks.size() < ranks) {
        made.analysis->ranks.push_back(analysis());
      }
      made.analysis->scaling = ranks > 0 ? std::optional(scaling(ranks)) : std::nullopt;
      made.rounds = several(3, [this] { return ItemTimes{1 / figure(), seconds()}; });
      made.interleaved_with = several(2, [this] { return std::size_t{count()}; });
    }
    return made;
  }

  Gain gain() {
    return {figure(),
            figure(),
            figure(),
            figure(),
            chance_->among<const char*>({"helps", "no_gain", "hurts", "unclear"}),
            figure(),
            figure(),
            text(),
            flag()};
  }

  std::vector<Fix> fixes() {
    return several(2, [this] {
      return Fix{text(), text(), text(),        text(),
                 text(), text(), maybe(gain()), {{"a.key", text()}}};
    });
  }

  Needs needs() {
    return {figure(), whole(),  maybe(figure()), {figure(), figure()},
            flag(),   figure(), figure(),        {figure(), figure()},
            figure(), whole(),  whole(),         text()};
  }

  MachineRanking machine_ranking() {
    const auto running = [this] {
      return Running{figure(), figure(), flag() ? "gpu" : "vcpus", flag(), flag()};
    };
    const auto machine = [&] {
      return RankedMachine{{text(), text(), text(), figure(), figure(), figure(), figure()},
                           running(),
                           maybe(running())};
    };
    return {text(), whole(), several(2, machine), text()};
  }

  Sizing sizing() {
    const auto step = [this] { return ThreadStep{whole(), figure(), figure(), figure()}; };
    Sizing made{maybe(figure()), flag(), maybe(needs()), maybe(needs()), texts()};
    made.cluster = maybe(ClusterSizing{whole(), whole(), maybe(needs()), maybe(needs())});
    made.thread_steps = several(2, step);
    made.threads_enough = maybe(whole());
    made.caveat = text();
    made.machines = maybe(machine_ranking());
    made.threads_are_inner = flag();
    made.epoch_seconds = maybe(figure());
    made.epoch_seconds_after_fixes = maybe(figure());
    made.epoch_seconds_fed = maybe(figure());
    return made;
  }

  Advice advice(std::size_t point) {
    return {
        .point = point,
        .proof = maybe(Proof{text(), gain()}),
        .fixes = fixes(),
        .not_tried = warnings(""),
        .combination = maybe(Combination{fixes(), gain()}),
        .is_settled = flag(),
        .estimate = maybe(Estimate{text(), figure(), figure(), text()}),
        .sizing = sizing(),
        .items = maybe(item_times()),
        .sustained = maybe(SustainedRead{figure(), figure(), figure(), maybe(figure()), flag()})};
  }

  Chance* chance_;
};

}  // namespace

Result random_result(Chance& chance) { return Inventor(chance).result(); }

}  // namespace funnel::test
