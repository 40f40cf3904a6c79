#include "core/trace/step_analysis.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "support/property.hpp"

namespace funnel {
namespace {

using test::Chance;
using test::for_each_seed;

// Each step waits for data, and then launches 100 kernels. The profiler adds to every event.
Trace launching_loop(double wait, double launch, double kernel, double overhead) {
  Trace trace{.names = {"", "ProfilerStep#1", "enumerate(DataLoader)#Iter.__next__", "aten::mm",
                        "cudaLaunchKernel", "kernel"}};
  double host = 0;
  double gpu = 0;
  std::int64_t correlation = 0;
  for (int step = 0; step < 5; ++step) {
    const double length = wait + (100 * (launch + (2 * overhead)));
    trace.host.push_back({host, host + length, 0, 1, 0, 0, 0, HostEventKind::annotation});
    trace.host.push_back({host, host + wait, 0, 2, 0, 0, 0, HostEventKind::annotation});
    host += wait;
    for (int count = 0; count < 100; ++count) {
      const double half = (launch / 2) + overhead;
      trace.host.push_back({host, host + (2 * half), 0, 3, 0, 0, 0, HostEventKind::op});
      trace.host.push_back(
          {host + half, host + (2 * half), ++correlation, 4, 0, 0, 0, HostEventKind::gpu_call});
      const double start = std::max(gpu, host + half + 5e-6);
      trace.gpu.push_back({start, gpu = start + kernel, correlation, 5});
      host += 2 * half;
    }
  }
  return trace;
}

TEST(RecordingOverhead, DoesNotMakeABusyGpuLookStarved) {
  const Trace trace = launching_loop(0, 20e-6, 30e-6, 35e-6);
  EXPECT_EQ(analyse_trace(trace)->gpu->bound(), "host");

  const StepAnalysis steps = *analyse_trace(trace, {4, StepPace{3e-3, 0}});
  EXPECT_NEAR(*steps.slowdown, 3, 0.01);
  EXPECT_NEAR(steps.seconds, 3e-3, 0.15e-3);
  EXPECT_GT(steps.gpu->compute, 0.95);
}

TEST(RecordingOverhead, LeavesAStarvedGpuItsRealShare) {
  const StepAnalysis steps =
      *analyse_trace(launching_loop(0, 40e-6, 10e-6, 15e-6), {4, StepPace{4e-3, 0}});
  EXPECT_NEAR(steps.gpu->compute, 0.25, 0.01);
  EXPECT_EQ(steps.gpu->causes.front().kind, "launches");
}

TEST(RecordingOverhead, GivesBackTheWaitThatASlowerHostHid) {
  const StepAnalysis steps =
      *analyse_trace(launching_loop(1e-4, 20e-6, 20e-6, 20e-6), {4, StepPace{6e-3, 4e-3}});
  EXPECT_NEAR(steps.gpu->data_wait, 4.0 / 6, 0.02);
  EXPECT_EQ(steps.gpu->bound(), "data");
}

// Its events follow no rule: they overlap, have no length, and lack their launches.
Trace jumbled_trace(Chance& chance) {
  Trace trace{.names = {"", "ProfilerStep#1", "enumerate(DataLoader)#", "aten::mm", "a.py(3): f",
                        "cudaStreamSynchronize", "cudaEventSynchronize", "Optimizer.step#SGD",
                        "ncclKernel", "Memcpy DtoH (Device -> Pageable)"}};
  const auto time = [&chance] { return chance.uniform(0, 20) * chance.among({0.0, 1e-6, 1e-3}); };
  const auto one_of = [&chance](int count) {
    return static_cast<std::uint32_t>(chance.uniform(0, count - 1));
  };
  for (int left = chance.uniform(0, 30); left > 0; --left) {
    const double start = time();
    if (chance.one_in(4)) {
      trace.gpu.push_back(
          {start, start + time(), one_of(4), one_of(10), one_of(2), chance.one_in(4)});
    } else {
      trace.host.push_back({start, start + time(), one_of(4), one_of(10), 0, one_of(2), one_of(3),
                            static_cast<HostEventKind>(one_of(4))});
    }
  }
  std::ranges::sort(trace.host, {}, &HostEvent::start);
  return trace;
}

TEST(AnyTrace, HasSharesThatSumToOneAndBoundsWithinItsStep) {
  for_each_seed(3000, [](Chance& chance) {
    const TraceSetting setting =
        chance.one_in(2) ? TraceSetting{} : TraceSetting{2, StepPace{1e-3, 1e-4}};
    const std::optional<StepAnalysis> steps = analyse_trace(jumbled_trace(chance), setting);
    if (!steps || !steps->gpu) {
      return;
    }
    const GpuTime& gpu = *steps->gpu;
    EXPECT_NEAR(gpu.compute + gpu.communication + gpu.copies + gpu.data_wait + gpu.host, 1, 1e-6);
    for (const IdleCause& cause : gpu.causes) {
      EXPECT_THAT(cause.least_seconds.value_or(0),
                  ::testing::AllOf(::testing::Ge(0), ::testing::Le(steps->seconds)));
    }
  });
}

struct KnownKernel {
  const char* name;
  const char* op;
  KernelKind kind;
};

TEST(Kernels, AreKnownByTheirNamesAndOperators) {
  const std::vector<KnownKernel> known{
      {"volta_sgemm_64x64_nt", "aten::mm", {"cuBLAS", "fp32", false}},
      {"volta_sgemm_64x64_nt", "aten::cudnn_convolution", {"cuDNN", "fp32", false}},
      {"volta_fp16_s884cudnn_fp16_128x128_ldg8_relu_f2f_exp_small_nhwc_tn_v1",
       "",
       {"cuDNN", "fp16", true}},
      {"cutlass::Kernel<cutlass_80_tensorop_s1688gemm_256x64_16x4_nn_align4>(P)",
       "aten::addmm",
       {"cuBLAS", "tf32", true}},
      {"ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_tn", "", {"cuBLAS", "bf16", true}},
      {"sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize32x32x8_ffma_aligna4",
       "",
       {"cuBLAS", "fp32", false}},
      {"nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNN", "aten::mm", {"cuBLAS", "bf16", true}},
      {"triton_poi_fused_add_0", "", {"Triton"}},
      {"ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)", "", {"NCCL"}},
      {"void fbgemm_gpu::quantize_fp8_kernel<float>(float const*)", "", {"other"}},
      {"void at::native::vectorized_elementwise_kernel<4, c10::Half>(int)",
       "aten::convolution",
       {"PyTorch"}}};
  for (const auto& [name, op, kind] : known) {
    EXPECT_TRUE(kind_of_kernel(name, op, false) == kind) << name;
  }
}

}  // namespace
}  // namespace funnel
