#include <gtest/gtest.h>

#include "core/analysis/analysis.hpp"
#include "support/timings.hpp"

namespace funnel::test {
namespace {

// A millisecond, and another for each 100 kB.
double decode_seconds(double bytes) { return 1e-3 + (bytes * 1e-8); }

// Of 100 photos, some have 5 MB and the others 100 kB.
Tally timed_on(int large, double (*seconds_for)(double)) {
  Tally total;
  for (int item = 0; item < 100; ++item) {
    const double bytes = item < large ? 5e6 : 1e5;
    const double seconds = seconds_for(bytes);
    total += {.items = 1,
              .passed = 1,
              .wall = seconds,
              .cpu = seconds,
              .window_items = 1,
              .window_seconds = seconds / 2,
              .sizes = {bytes, bytes * bytes, bytes * seconds}};
  }
  return total;
}

// The pipeline meets two large ones in 100.
constexpr double kMeanBytes = 198e3;

Measurement on_mixed_sizes(int large_alone, int large_loaded, double (*seconds_for)(double)) {
  Measurement measurement = measurement_of({{"decode", 1, 0, 2}}, 2 / seconds_for(kMeanBytes));
  for (Round& round : measurement.rounds) {
    round.stages[0] = {timed_on(large_alone, seconds_for), timed_on(large_loaded, seconds_for)};
    round.pipeline.item_bytes = kMeanBytes;
  }
  return measurement;
}

TEST(ItemSizes, ThePredictionDoesNotDependOnHowManyLargeItemsAStageMet) {
  for (const auto& [alone, loaded] : {std::pair(1, 0), {1, 9}, {6, 1}, {2, 2}}) {
    const Analysis analysis = analyse(on_mixed_sizes(alone, loaded, decode_seconds), {2, 2});
    EXPECT_NEAR(analysis.predicted / analysis.measured.items_per_second, 1, 1e-3);
    EXPECT_NEAR(analysis.stages[0].wall, decode_seconds(kMeanBytes), 1e-9);
    EXPECT_NEAR(analysis.stages[0].items_per_second, 2 / decode_seconds(kMeanBytes), 1e-3);
  }
}

TEST(ItemSizes, ACostThatDoesNotFollowTheSizeStays) {
  const Analysis analysis = analyse(on_mixed_sizes(9, 9, [](double) { return 4e-3; }), {2, 2});
  EXPECT_NEAR(analysis.stages[0].loaded_cpu, 4e-3, 1e-9);
}

TEST(ItemSizes, AFilterPaysForTheItemsThatItDrops) {
  Measurement measurement = on_mixed_sizes(10, 10, decode_seconds);
  for (Round& round : measurement.rounds) {
    round.stages[0].solo.passed = 90;
    round.pipeline.item_bytes = 1e5;
  }
  EXPECT_NEAR(analyse(measurement, {2, 2}).stages[0].wall, decode_seconds(590e3) / 0.9, 1e-9);
}

}  // namespace
}  // namespace funnel::test
