#include <gmock/gmock.h>

#include "experiment/advice/gain.hpp"
#include "experiment/advice/sizing.hpp"
#include "experiment/sweep/budget_search.hpp"
#include "results/result/recording.hpp"
#include "support/timings.hpp"

namespace funnel::advise {
namespace {

using test::emulated_model;
using test::measurement_of;
using testing::HasSubstr;

constexpr Hardware kFourCores{4, 4};

Measurement at_rates(const std::vector<double>& rates) {
  Measurement measurement = measurement_of({{"read", 1}}, 1, 4, rates.size());
  for (std::size_t round = 0; round < rates.size(); ++round) {
    measurement.rounds[round].pipeline.seconds = 10 / rates[round];
    measurement.rounds[round].elapsed_seconds = static_cast<double>(round + 1);
  }
  return measurement;
}

Gain gain_between(const std::vector<double>& base, const std::vector<double>& other) {
  const Measurement first = at_rates(base);
  const Measurement second = at_rates(other);
  return gain_of(first.rounds, analyse(first, kFourCores), second.rounds,
                 analyse(second, kFourCores));
}

TEST(Gain, DriftCancelsWithinRounds) {
  const Gain gain = gain_between({100, 170, 100, 170, 100}, {120, 204, 120, 204, 120});
  EXPECT_NEAR(gain.low, 1.2, 1e-6);
  EXPECT_EQ(gain.verdict, "helps");
}

TEST(Gain, NoiseIsNotAdvice) {
  const std::vector<double> base(5, 100);
  EXPECT_EQ(gain_between(base, {170, 100, 170, 100, 170}).verdict, "unclear");
  EXPECT_EQ(gain_between(base, {102, 103, 102, 103, 102}).verdict, "no_gain");
  EXPECT_EQ(gain_between(base, {50, 51, 50, 51, 50}).verdict, "hurts");
  EXPECT_EQ(gain_between(base, {50, 80, 50, 80, 55}).verdict, "hurts");
}

SustainedRead read_at(const std::vector<double>& rates) {
  return sustained_read_of(at_rates(rates).rounds, {.counters = {{"bytes", 1000}}});
}

TEST(SustainedRead, GivesBothSpeedsAndNotTheirMean) {
  const SustainedRead read = read_at({300, 310, 290, 300, 120, 100, 100, 100, 100});
  EXPECT_EQ(read.drop_after_seconds, 4);
  EXPECT_NEAR(read.first_bytes_per_second, 300'000, 300);
  EXPECT_NEAR(read.last_bytes_per_second, 100'000, 1);
}

TEST(SustainedRead, AStallOrASpeedUpIsNoDrop) {
  EXPECT_FALSE(read_at({300, 310, 290, 300, 300, 300, 40, 300}).drop_after_seconds);
  EXPECT_FALSE(read_at({100, 100, 100, 300, 300, 300}).drop_after_seconds);
}

Needs needs_for(double gpu_rate, int physical_cores, double dataset_bytes = 40e9,
                double lock_rate = 0) {
  Analysis analysis = analyse(measurement_of({{"read", 0.5, 0, 4, 0, 0, FUNNEL_RESOURCE_DISK},
                                              {"decode", 9.5, 0, 4, 0, lock_rate},
                                              emulated_model(gpu_rate, 1)},
                                             400, 4),
                              kFourCores);
  analysis.stages[0].counters["bytes"] = 200e3;
  const PointSpec spec{.stages = {{}}, .lanes = {{0, 1, 4}}};
  return needs_of({&spec, &analysis, dataset_bytes}, gpu_limit_of(analysis)->items_per_second,
                  {.affinity_cpus = 4, .physical_cores = physical_cores, .usable_cores = 4});
}

TEST(Sizing, FollowsFromCpuTimeAndAllowsForHyperthreads) {
  const Needs needs = needs_for(1000, 4);
  EXPECT_NEAR(*needs.cores, 9, 1e-6);
  EXPECT_NEAR(needs.vcpus.high, 9 * 1.1 * 1.6, 1e-6);
  EXPECT_NEAR(needs.disk_bytes_per_second, 180e6, 1);
  EXPECT_EQ(needs.summary, "rent 32 vCPUs and 64 GB (extrapolated)");
  // These cores were hyperthreads already.
  EXPECT_EQ(needs_for(1000, 2).rent_vcpus, 16);
  EXPECT_FALSE(needs_for(420, 4).extrapolated);
  EXPECT_THAT(needs_for(1000, 4, 5e12).summary,
              HasSubstr("8 GB, with storage that reads 180 MB/s"));
}

TEST(Sizing, GpusMultiplyTheCoresAndHostsTheReadsButNeitherTheCache) {
  Analysis analysis = analyse(
      measurement_of(
          {{"read", 0, 0, 1, 0, 0, FUNNEL_RESOURCE_DISK}, {"decode", 1}, emulated_model(500, 1)},
          500, 4),
      kFourCores);
  analysis.stages[0].counters["bytes"] = 200e3;
  const PointSpec spec{.stages = {{}}, .lanes = {{0, 1, 1}}};
  const Loader loader{&spec, &analysis, 80e9};
  const Needs one = needs_of(loader, 500, {.usable_cores = 4});
  const Needs many = needs_of(loader, 500, {.usable_cores = 4}, {.gpus_per_host = 8, .hosts = 4});
  EXPECT_FALSE(one.extrapolated);
  EXPECT_NEAR(*many.cores, 8 * *one.cores, 1e-9);
  EXPECT_EQ(many.cache_bytes, one.cache_bytes);
  EXPECT_EQ(many.summary,
            "rent 16 vCPUs and 192 GB (extrapolated). Until the dataset is cached, storage that "
            "the hosts share must serve 2.88 GB/s in 14,400 reads a second");
}

TEST(Sizing, NoCoresMakeUpForALock) {
  const Needs needs = needs_for(1000, 4, 0, 105);
  EXPECT_FALSE(needs.cores);
  EXPECT_THAT(needs.summary, HasSubstr("a lock in decode"));
}

Needs needs_on_one_thread(double cpu, double wait, double rate, const Analysis* crowded = nullptr) {
  const Analysis analysis =
      analyse(measurement_of({{"load", cpu, wait}, emulated_model(2000, 1)}, rate, 4), kFourCores);
  const PointSpec spec{.stages = {{}}, .lanes = {{0, 1, 1}}};
  return needs_of({.spec = &spec, .analysis = &analysis, .crowded = crowded}, 2000,
                  {.usable_cores = 4});
}

TEST(Sizing, ALockThatOnlyMoreThreadsShowCountsToo) {
  const Analysis crowded = analyse(
      measurement_of({{"load", 2, 0, 4, 0, 500}, emulated_model(2000, 1)}, 500, 4), kFourCores);
  EXPECT_FALSE(needs_on_one_thread(2, 0, 500, &crowded).cores);
}

TEST(Sizing, ALoaderThatWaitsNeedsWorkersAndOtherLoadIsNotBilledToIt) {
  EXPECT_THAT(needs_on_one_thread(0.1, 19.85, 50).summary, HasSubstr("run 36 workers"));
  const Needs disturbed = needs_on_one_thread(2, 0, 300);
  EXPECT_NEAR(*disturbed.cores, 3.6, 1e-6);
  EXPECT_THAT(disturbed.summary, HasSubstr("unsteady"));
}

TEST(Threads, EnoughIsTheFewestNearTheBestThatWasShown) {
  const auto gain = [](double measured, const char* verdict) {
    return Gain{
        .measured = measured, .low = measured * 0.9, .high = measured / 0.9, .verdict = verdict};
  };
  std::vector<ThreadTrial> trials{
      {8}, {2, gain(0.6, "hurts")}, {4, gain(0.97, "no_gain")}, {16, gain(1.1, "unclear")}};
  EXPECT_EQ(threads_enough(thread_steps_of(trials)), 4);
  trials.back().gain->verdict = "helps";
  EXPECT_EQ(threads_enough(thread_steps_of(trials)), 16);
}

// A decoder of two back ends on 1 to 8 threads, and a model.
class Budget : public testing::Test {
 protected:
  Budget() {
    result_.machine.usable_cores = result_.machine.affinity_cpus = 4;
    for (const std::string backend : {"slow", "fast"}) {
      for (const int threads : {1, 2, 4, 8}) {
        PointSpec& spec = specs_.emplace_back();
        spec.stages = {{.name = "decode", .backend = backend},
                       {.name = "model", .traits = {.role = FUNNEL_ROLE_BATCH}}};
        spec.lanes = {{0, 1, threads}, {1, 2, 1, true}};
        result_.points.push_back({.params = {{"threads", threads}, {"decode.backend", backend}}});
      }
    }
    std::vector<const PointSpec*> pointers;
    pointers.reserve(specs_.size());
    for (const PointSpec& spec : specs_) {
      pointers.push_back(&spec);
    }
    search_.emplace(pointers, result_);
  }

  void run(std::size_t point, bool is_probe) {
    const int threads = specs_[point].lanes[0].workers;
    const double cost = point < 4 ? 10 : 4;
    const Measurement measurement =
        measurement_of({{"decode", cost, 0, threads}, emulated_model(5000, 1)},
                       std::min(threads, 4) * 1000 / cost, 4);
    record(result_, point, {&measurement, 1});
    search_->learn(point, is_probe);
  }

  std::vector<PointSpec> specs_;
  Result result_;
  std::optional<BudgetSearch> search_;
};

TEST_F(Budget, TimesEachSettingOncePredictsTheRestAndRunsOnlyTheLikely) {
  ASSERT_THAT(search_->probes(), testing::ElementsAre(3, 7));
  run(3, true);
  EXPECT_FALSE(result_.points[5].forecast);
  run(7, true);
  EXPECT_THAT(search_->probes(), testing::IsEmpty());
  EXPECT_NEAR(result_.points[0].forecast->items_per_second, 100, 1e-6);
  EXPECT_NEAR(result_.points[5].forecast->items_per_second, 500, 1e-6);
  std::vector<std::size_t> chosen;
  while (const std::optional<std::size_t> next = search_->most_promising()) {
    run(chosen.emplace_back(*next), false);
  }
  EXPECT_THAT(chosen, testing::ElementsAre(6, 7));
  EXPECT_THAT(best_by_workload(result_), testing::ElementsAre(6));
}

}  // namespace
}  // namespace funnel::advise
