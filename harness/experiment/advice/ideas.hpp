// The fixes that suit a pipeline, going by what its stages declare and by its measurement.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiment/advice/samples.hpp"
#include "experiment/advice/trials.hpp"
#include "planning/plan/catalog.hpp"
#include "results/result/result.hpp"

namespace funnel::advise {

// On a card without JPEG engines, nvJPEG leaves the Huffman codes to the CPU unless the batch is
// over 50, or in older versions over 100.
inline constexpr int kMostForCpuHuffman = 100;
inline constexpr int kBatchForGpuHuffman = 128;

struct Situation {
  const PointSpec* spec = nullptr;
  const Analysis* analysis = nullptr;
  // For each stage of the spec.
  std::vector<const Descriptor*> descriptors;
  // The sweep's axis, and whether any stage follows it.
  int threads = 1;
  bool threads_matter = true;
  double usable_cores = 1;
  DatasetSummary dataset;
  const PrepareSource* source = nullptr;
  ThreadsAre threads_are = ThreadsAre::threads;
};

// At least one for each id.
std::vector<Idea> ideas_for(const Situation& situation);

// The ones about the data, about how the work is spread, and about the model and its GPU.
std::vector<Idea> data_ideas(const Situation& situation);
std::vector<Idea> tuning_ideas(const Situation& situation);
std::vector<Idea> gpu_ideas(const Situation& situation);

Idea nothing_to_try(const std::string& id, const std::string& reason);
// Whether the slowest stage is a model that works on the CPU, and so has threads of its own.
bool computes_in_model(const Analysis& analysis);
bool has_a_real_model(const PointSpec& spec);
bool has_setting(const StageSpec& stage, const char* key, const Value& value);
// The first stage that declares a parameter of this name, as an index into the spec's stages.
std::optional<std::size_t> stage_with(const Situation& situation, const std::string& parameter);

// The finding oversubscribed, if stages start pools inside workers that fill the cores already.
std::optional<Warning> nested_pools(const Situation& situation);

}  // namespace funnel::advise
