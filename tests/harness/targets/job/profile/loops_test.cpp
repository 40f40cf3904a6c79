#include <gmock/gmock.h>

#include "job.hpp"

namespace funnel::test {
namespace {

constexpr double kClose = 1e-6;

TEST(Loops, WaitsAndStepsShareTheTime) {
  Job job;
  job.epoch("train", 20, 0.03, 0.01);
  const Loop loop = job.loop();
  EXPECT_EQ(loop.steps, 20);
  EXPECT_NEAR(loop.data_wait, 0.75, kClose);
  EXPECT_NEAR(loop.items_per_second.value(), 400, kClose);
}

TEST(Loops, AccumulatedBatchesAreNoStall) {
  for (const bool has_optimizer : {false, true}) {
    Job job;
    job.open("train");
    for (int update = 0; update < 8; ++update) {
      for (int batch = 0; batch < 16; ++batch) {
        job.take("train", 0.005);
      }
      job.spend(16 * 0.015);
      if (has_optimizer) {
        job.mark();
      }
    }
    const Loop loop = job.loop();
    EXPECT_EQ(loop.stalls, 0);
    EXPECT_NEAR(loop.data_wait, 0.25, kClose);
    EXPECT_NEAR(loop.items_per_second.value(), 800, kClose);
  }
}

TEST(Loops, SlowFirstStepsAreLeftOutEvenBehindALookAhead) {
  Job job;
  job.open("train");
  job.take("train");
  for (int step = 0; step < 50; ++step) {
    job.take("train");
    job.spend(step < 2 ? 3 : 0.01);
  }
  EXPECT_NEAR(job.loop().items_per_second.value(), 1600, kClose);
}

TEST(Loops, TheStepAfterALookAheadsEndIsAStep) {
  for (const bool has_optimizer : {false, true}) {
    Job job;
    for (int epoch = 0; epoch < 10; ++epoch) {
      job.open("train");
      job.take("train");
      for (int step = 0; step < 4; ++step) {
        step < 3 ? job.take("train") : job.end("train");
        job.spend(0.1);
        if (has_optimizer) {
          job.mark();
        }
      }
    }
    EXPECT_NEAR(job.loop().between_epochs, 0, kClose);
  }
}

TEST(Loops, ALongerEvaluationWithGradientsOnIsNotTheLoop) {
  for (const bool has_optimizer : {false, true}) {
    Job job;
    for (int epoch = 0; epoch < 3; ++epoch) {
      job.epoch("train", 25, 0, 0.02, has_optimizer);
      job.open("check");
      for (int batch = 0; batch < 200; ++batch) {
        job.take("check");
        if (!has_optimizer) {
          job.event("no_grad", "", job.now);
        }
        job.spend(0.005);
      }
      job.end("check");
    }
    const Loop loop = job.loop();
    EXPECT_EQ(loop.steps, 75);
    EXPECT_NEAR(loop.gap.value().validation, 2.0 / 3, 0.01);
  }
}

TEST(Loops, TwoLoadersFeedOneLoop) {
  Job job;
  job.open("labelled");
  job.open("unlabelled");
  for (int step = 0; step < 40; ++step) {
    job.take("labelled", 0.01, 8);
    job.take("unlabelled", 0.02, 56);
    job.spend(0.01);
  }
  job.end("labelled");
  const Loop loop = job.loop();
  EXPECT_EQ(loop.steps, 40);
  EXPECT_NEAR(loop.data_wait, 0.75, kClose);
  EXPECT_NEAR(loop.items_per_second.value(), 1600, kClose);
}

TEST(Loops, AHiccupBetweenTwoLoadersLosesNoItems) {
  Job job;
  job.open("labelled");
  job.open("unlabelled");
  for (int step = 0; step < 100; ++step) {
    job.take("labelled", 0.01, 56);
    job.now += step == 80 ? 0.001 : 0;
    job.take("unlabelled", 0.02, 8);
    job.spend(0.01);
    job.mark();
  }
  job.end("labelled");
  EXPECT_NEAR(job.loop().items_per_second.value(), 1600, 1);
}

TEST(Loops, TimeBetweenEpochsIsBrokenDown) {
  Job job;
  job.epoch("train", 1, 0, 0.1);
  for (int epoch = 0; epoch < 5; ++epoch) {
    job.spend(0.3, {{own("save")}});
    job.open("train");
    for (int batch = 0; batch < 5; ++batch) {
      job.take("train", batch == 0 ? 0.2 : 0);
      job.spend(0.1);
    }
    job.end("train");
  }
  const EpochGap gap = job.loop().gap.value();
  EXPECT_NEAR(gap.other_code, 0.3, kClose);
  EXPECT_NEAR(gap.first_batch, 0.2, kClose);
}

TEST(Loops, PassesBeforeAndAfterAreNotItsTime) {
  Job job;
  job.epoch("statistics", 20, 0.001, 0.001);
  job.spend(30);
  job.epoch("predict", 20, 0.01, 0.09);
  job.spend(30);
  job.epoch("look", 2, 0.01, 0.01);
  EXPECT_NEAR(job.loop().items_per_second.value(), 160, kClose);
}

TEST(Loops, WithoutALoaderTheOptimiserGivesTheSteps) {
  Job job;
  // A look at one batch, and a validation that is broken off, feed none of them.
  job.open("check");
  job.take("check");
  for (int step = 0; step < 300; ++step) {
    job.spend(0.01);
    job.mark("optimizer", 32);
    if (step % 100 == 50) {
      job.open("check");
      for (int batch = 0; batch < 5; ++batch) {
        job.take("check");
        job.spend(0.1);
      }
    }
  }
  const Loop loop = job.loop();
  EXPECT_EQ(loop.steps_from, "optimizer");
  EXPECT_EQ(loop.steps, 300);
  EXPECT_NEAR(loop.between_epochs, 1.0 / 3, 0.02);
}

TEST(Loops, ARareLongStepIsAStall) {
  Job job;
  job.open("train");
  for (int step = 0; step <= 100; ++step) {
    job.take("train");
    job.spend(step == 50 ? 1.01 : 0.01);
  }
  job.end("train");
  EXPECT_NEAR(job.loop().stalls, 0.5, kClose);
}

TEST(Loops, TimeWhoseEventsWereLostIsLeftOut) {
  Job job;
  job.epoch("train", 20, 0.03, 0.01);
  job.now += 100;
  job.builder.note_lost_events(Job::kPid);
  job.epoch("train", 20, 0.03, 0.01);
  EXPECT_NEAR(job.loop().items_per_second.value(), 400, kClose);
}

TEST(Loops, DaysTakeBoundedRoom) {
  Job job;
  job.epoch("train", 10'000, 10, 10);
  const Loop loop = job.loop();
  EXPECT_LE(loop.timeline.size(), 512);
  EXPECT_NEAR(loop.data_wait, 0.5, kClose);
}

}  // namespace
}  // namespace funnel::test
