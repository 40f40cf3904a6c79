#include <gmock/gmock.h>

#include "job.hpp"

namespace funnel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Doing worker_in(const std::string& function) {
  return {.frames = {own(function), installed("torch/utils/data/_utils/fetch", "fetch"),
                     installed("torch/utils/data/_utils/worker", "_worker_loop"),
                     standard("multiprocessing/process", "_bootstrap"), own("parents")},
          .pid = 200,
          .depth = 1};
}

Doing idle_server() {
  return {
      {standard("selectors", "select"), standard("asyncio/base_events", "_run_once"), own("main")},
      ThreadState::asleep};
}

TEST(Causes, OnFullCoresAWorkerCostsItsCpuTimeThoughTheLoopNeverWaits) {
  Job job;
  job.builder.loader("train")->workers = 1;
  job.builder.note_worker(200, "train", 0, {});
  job.open("train");
  for (int step = 0; step < 50; ++step) {
    job.take("train");
    job.spend(0.02, {{own("train")}}, {worker_in("decode")});
    job.spend(0.08, {{own("train")}, ThreadState::asleep}, {worker_in("decode")});
  }
  EXPECT_EQ(job.analysis().functions.at(0).place.function, "train");
  const ScriptAnalysis full = job.analysis({.full_cores = 1.2});
  EXPECT_EQ(full.functions.at(0).place.function, "decode");
  EXPECT_EQ(full.functions[0].caller, "");
  EXPECT_NEAR(full.loops.at(0).loader_cpu_share.value(), 5.0 / 6, 0.01);
  EXPECT_EQ(cause_of(full.loops[0]), "loader");
  EXPECT_EQ(job.analysis({.gpu_busy_share = 0.9, .full_cores = 1.2}).functions.at(0).place.function,
            "train");
}

TEST(Causes, UnderATrainerItsFunctionIsNamed) {
  Job job;
  job.spend(6, {{installed("PIL/Image", "resize"), installed("yolo/data", "load_image"),
                 installed("yolo/engine", "train"), own("main", 3)}});
  job.spend(1, {{installed("torch/optim/adam", "step"), installed("yolo/engine", "train"),
                 own("main", 3)}});
  job.spend(2, {{installed("yolo/engine", "train"), own("main", 3)}});
  const std::vector<CostlyFunction> functions = job.analysis().functions;
  EXPECT_EQ(place_text(functions.at(0).place), "load_image (data.py:20)");
  EXPECT_EQ(functions[0].called_at, "/code/train.py:3");
  EXPECT_EQ(functions[0].inside, "PIL.Image");
  EXPECT_EQ(functions.at(1).inside, "yolo.engine");
}

TEST(Causes, ALibraryIsNamedOnlyForMoreThanHalf) {
  Job job;
  for (const char* library : {"numpy/core", "PIL/Image", "torch/functional"}) {
    job.spend(1, {{installed(library, "call"), own("prepare")}});
  }
  EXPECT_EQ(job.analysis().functions.at(0).inside, "");
}

TEST(Causes, WaitingForALibrarysThreadsIsComputing) {
  Job job;
  job.spend(1, {{installed("onnxruntime/session", "run"), own("infer")}, ThreadState::on_lock},
            {{.tid = 101}, {.tid = 102}});
  const CostlyFunction function = job.analysis().functions.at(0);
  EXPECT_EQ(function.place.function, "infer");
  EXPECT_EQ(function.computing, 1);
}

TEST(Causes, AWaitGoesToTheBusyThreadAndNotToOneThatKeepsWatch) {
  Job job;
  job.builder.reader().name_thread(101, "Thread-1");
  const std::vector<Doing> others{
      {.frames = {own("consume")}, .tid = 101},
      {.frames = {own("monitor")}, .state = ThreadState::asleep, .tid = 102, .still_seconds = 5},
      {.frames = {standard("concurrent/futures/thread", "_worker")},
       .state = ThreadState::on_lock,
       .tid = 103}};
  job.spend(7,
            {{standard("threading", "wait"), standard("queue", "put"), own("main")},
             ThreadState::on_lock},
            others);
  job.spend(3, {{own("infer")}}, others);
  const CostlyFunction function = job.analysis().functions.at(0);
  EXPECT_EQ(function.place.function + " " + function.thread, "consume Thread-1");
  EXPECT_NEAR(function.cost, 0.7, 0.02);
  EXPECT_THAT(job.findings(), ElementsAre("slow_thread"));
}

TEST(Causes, AWaitForAProgramIsNoThreadsDoing) {
  Job job;
  job.spend(7, {{standard("subprocess", "_try_wait"), own("render")}, ThreadState::on_child},
            {{.frames = {own("heartbeat")}, .state = ThreadState::asleep, .tid = 101}});
  EXPECT_EQ(job.analysis().functions.at(0).place.function, "render");
  EXPECT_THAT(job.findings(), IsEmpty());
}

TEST(Causes, AShortLoopDoesNotHideTheRestOfTheJob) {
  Job job;
  job.spend(60, {{own("extract")}});
  job.epoch("train", 10, 0, 0.1);
  EXPECT_EQ(job.analysis({.least_loop_seconds = 15}).functions.at(0).place.function, "extract");
}

TEST(Causes, ALoaderThatIsOpenedForEachBatchIsWaitedFor) {
  Job job;
  for (int step = 0; step < 30; ++step) {
    job.open("train");
    job.take("train", 0.08);
    job.spend(0.02);
  }
  EXPECT_NEAR(job.loop().data_wait, 0.8, 1e-6);
  EXPECT_THAT(job.analysis().findings.at(0).message, HasSubstr("Make the iterator once"));
}

TEST(Causes, AMainThreadThatOnlyJoinsHasNoSlowThread) {
  Job job;
  job.spend(7, {{standard("threading", "join"), own("main")}, ThreadState::on_lock},
            {{.frames = {own("train")}, .tid = 101}});
  EXPECT_EQ(job.analysis().functions.at(0).place.function, "train");
  EXPECT_THAT(job.findings(), IsEmpty());
}

TEST(Causes, AnIdleEventLoopCostsNothingAndABlockedOneIsNamed) {
  const Doing client{.frames = {own("ask")}, .state = ThreadState::asleep, .pid = 200, .depth = 1};
  const Doing handler{{installed("fastapi/encoders", "jsonable_encoder"),
                       installed("starlette/routing", "app"), standard("asyncio/events", "_run"),
                       own("main")}};
  Job job;
  job.spend(8, idle_server(), {client});
  job.spend(2, handler, {client});
  ASSERT_EQ(job.analysis().functions.size(), 1);
  EXPECT_THAT(job.findings(), IsEmpty());
  job.spend(20, handler, {client});
  EXPECT_THAT(job.analysis().findings.at(0).message,
              HasSubstr("jsonable_encoder (encoders.py:20) holds"));
}

TEST(Causes, AHotFunctionThatComesLateKeepsItsTime) {
  Job job;
  for (int function = 0; function < 20'000; ++function) {
    job.spend(0.01, {{own("f" + std::to_string(function))}});
  }
  for (int line = 0; line < 300; ++line) {
    job.spend(1, {{own("hot"), own("caller", line)}});
  }
  const CostlyFunction function = job.analysis().functions.at(0);
  EXPECT_EQ(function.place.function, "hot");
  EXPECT_NEAR(function.cost, 0.6, 1e-6);
  EXPECT_LE(job.builder.finish().outside_loops.size(), 4000);
}

// A hundred steps of 0.1 s, each with whatever `extra` adds.
std::vector<std::string> findings_with(const std::function<void(Job&, int)>& extra) {
  Job job;
  job.open("train");
  for (int step = 0; step < 100; ++step) {
    job.take("train", 0.001);
    job.spend(0.1);
    extra(job, step);
  }
  return job.findings();
}

TEST(Findings, AHealthyLoopHasNone) {
  EXPECT_THAT(findings_with([](Job&, int) {}), IsEmpty());
}

TEST(Findings, GarbageCollection) {
  EXPECT_THAT(findings_with([](Job& job, int) {
                job.is_collecting = true;
                job.spend(0.1);
                job.is_collecting = false;
              }),
              ElementsAre("garbage_collection"));
}

TEST(Findings, CompilingAgainAndAgainButNotOnce) {
  const Doing compiling{{installed("jax/_src/compiler", "backend_compile"), own("step")}};
  EXPECT_THAT(findings_with([&](Job& job, int) { job.spend(0.1, compiling); }),
              ElementsAre("recompiling"));
  for (const int once : {0, 50}) {
    EXPECT_THAT(
        findings_with([&](Job& job, int step) { job.spend(step == once ? 5 : 1e-6, compiling); }),
        IsEmpty());
  }
}

TEST(Findings, AFunctionThatGrowsButNotASuddenSlowness) {
  EXPECT_THAT(findings_with([](Job& job, int step) { job.spend(0.003 * step, {{own("update")}}); }),
              ElementsAre("slowing_down"));
  EXPECT_THAT(findings_with([](Job& job, int step) { job.spend(step > 70 ? 0.1 : 1e-6); }),
              IsEmpty());
}

TEST(Findings, AModelThatDoesMoreIsNoLeakButAKeptGraphIs) {
  const Doing forward{{installed("torch/nn/modules/conv", "forward"), own("work")}};
  const Doing backward{{installed("torch/autograd/graph", "backward"), own("learn")}};
  for (const bool model_grows : {true, false}) {
    const auto findings = findings_with([&](Job& job, int step) {
      job.spend(model_grows ? 0.002 * (step + 1) : 0.05, forward);
      job.spend(0.004 * step, backward);
    });
    EXPECT_EQ(findings,
              model_grows ? std::vector<std::string>{} : std::vector<std::string>{"slowing_down"});
  }
}

TEST(Findings, NoLeakIsBlamedWhereTheWorkGrowsOrIsOnAGpu) {
  for (const bool is_on_gpu : {true, false}) {
    Job job;
    job.builder.profile().work_grows = !is_on_gpu;
    job.open("train");
    for (int step = 0; step < 100; ++step) {
      job.take("train", 0.001);
      job.spend(0.1 + (0.003 * step));
    }
    EXPECT_FALSE(
        job.analysis({.gpu_busy_share = is_on_gpu ? 0.95 : 0}).has_finding("slowing_down"));
  }
}

TEST(Findings, ASamplerInTheMainProcess) {
  const Doing sampling{
      {own("choose"), installed("torch/utils/data/dataloader", "_next_index"), own("main")}};
  EXPECT_THAT(findings_with([&](Job& job, int) { job.take("train", 0.2, 16, sampling); }),
              ElementsAre("slow_sampler"));
}

TEST(Findings, TheRankThatOthersWaitFor) {
  const Doing reducing{{installed("torch/autograd/__init__", "backward"), own("work")},
                       ThreadState::on_lock};
  for (const int slow : {1, 9}) {
    Job job;
    for (int rank = 0; rank < 3; ++rank) {
      const std::string key = std::to_string(rank);
      job.builder.loader(key)->rank = rank;
      job.pid = Job::kPid + rank;
      job.now = 1000;
      job.open(key);
      for (int step = 0; step < 50; ++step) {
        job.take(key);
        job.spend(0.02);
        job.spend(0.05, rank == slow ? Doing{{own("log")}, ThreadState::asleep} : reducing);
      }
    }
    const ScriptAnalysis analysis = job.analysis();
    EXPECT_EQ(analysis.has_finding("slow_rank"), slow == 1);
    EXPECT_EQ(analysis.loops.at(0).rank, slow == 1 ? 1 : 0);
    EXPECT_EQ(analysis.functions.at(0).place.function, slow == 1 ? "log" : "work");
  }
}

}  // namespace
}  // namespace funnel::test
