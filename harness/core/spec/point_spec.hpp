// One sweep point, resolved: all that is needed to run it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/value.hpp"
#include "core/spec/channel.hpp"
#include "funnel/plugin.h"

namespace funnel {

// The harness's own step that gathers samples into a batch. No pipeline entry may take its name.
inline constexpr const char* kCollate = "collate";

struct StageSpec {
  std::string name;
  std::string stage;
  std::string backend;
  std::string library;
  Params params;
  int device = 0;
  int workers = 0;
  int inner_threads = 0;
  bool input_is_generated = false;
  // It hands out recorded output, and so costs nothing.
  bool replayed = false;
  std::uint32_t wanted_kinds = FUNNEL_KIND_ANY;
  funnel_traits traits{};
  // Descriptions of one sample.
  funnel_buffer input{};
  funnel_buffer output{};
  // These two are known only in the process that runs the point: FUNNEL_SETUP_* flags about the
  // later stages, and whether the source turned out to give whole batches.
  std::uint32_t later_flags = 0;
  bool gives_batches = false;

  [[nodiscard]] bool has(std::uint32_t trait) const { return (traits.flags & trait) != 0; }
  [[nodiscard]] bool is_batch() const { return traits.role == FUNNEL_ROLE_BATCH || gives_batches; }
  [[nodiscard]] bool is_source() const { return traits.role == FUNNEL_ROLE_SOURCE; }
  [[nodiscard]] Channel channel() const {
    return {traits.resource, device,
            traits.resource == FUNNEL_RESOURCE_PCIE && output.memory != FUNNEL_MEMORY_DEVICE};
  }
};

// The stages [first, end), which the same workers run back to back.
struct LaneSpec {
  std::size_t first = 0;
  std::size_t end = 0;
  int workers = 1;
  bool batch = false;
  // Items, or batches, that may wait in front of the lane.
  int queue = 0;
};

struct MeasureSettings {
  double max_seconds = 3;
  // Whether a point whose interval is still wide may take longer than that.
  bool extend = true;
  double timeout_seconds = 120;
  double precision_percent = 2;
  std::uint64_t seed = 1;
  // These are not the config's. The rounds are run even if they take longer than max_seconds.
  int least_rounds = 1;
  bool survey = false;
  // A short survey of the items alone, for the dataset's profile.
  bool time_items = false;
};

// This process's part of a job of several ranks.
struct Share {
  int rank = 0;
  int ranks = 1;
  int ranks_on_host = 1;
  // New for each measurement, and the same on every rank.
  std::uint64_t fresh_seed = 0;
};

// What the stages of a point have in common.
struct Environment {
  int batch_size = 1;
  int image_size = 1;
  std::string dataset_path;
  std::string config_dir;
  double usable_cores = 1;
  // Non-zero where a CPU quota, and not the affinity mask, sets usable_cores.
  double quota_period_seconds = 0;
  // Under a launcher, this and usable_cores are the rank's own part.
  std::uint64_t available_bytes = 0;
  Share share;
  MeasureSettings measure;
};

struct PointSpec {
  Environment environment;
  std::vector<StageSpec> stages;
  std::vector<LaneSpec> lanes;

  [[nodiscard]] bool any_stage_has(std::uint32_t trait) const {
    return std::ranges::any_of(stages,
                               [trait](const StageSpec& stage) { return stage.has(trait); });
  }
  [[nodiscard]] bool loads_server() const { return any_stage_has(FUNNEL_TRAIT_SENDS_REQUESTS); }
};

}  // namespace funnel
