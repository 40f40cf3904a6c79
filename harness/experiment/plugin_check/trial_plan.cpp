#include "experiment/plugin_check/trial_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <utility>

#include "core/spec/format.hpp"
#include "funnel/cpp/buffer.hpp"
#include "planning/plan/sweep.hpp"

namespace funnel {

namespace {

namespace fs = std::filesystem;

struct Size {
  int image_size;
  int batch_size;
  int threads;
};

// The smallest first, so that a fault is reported in its simplest case. Odd sizes find loops that
// assume a multiple.
constexpr std::array kSizes{Size{32, 1, 1}, Size{61, 3, 2}, Size{224, 4, 4}};

Entry entry_for(const Descriptor& plugin) {
  const std::string place = fs::path(plugin.library).filename().string();
  return {.stage = plugin.stage,
          .name = plugin.stage,
          .origin = {plugin.stage, true, place},
          .settings = {{"backend", {plugin.backend, true, place}}}};
}

Entry upload_entry(Catalog& catalog) {
  for (const std::string& stage : catalog.stages()) {
    const std::optional<Descriptor>& copy = catalog.backends(stage).front()->descriptor;
    if (copy && (copy->traits.flags & FUNNEL_TRAIT_ONLY_COPIES) != 0 &&
        copy->traits.gives_memory == FUNNEL_MEMORY_DEVICE) {
      return entry_for(*copy);
    }
  }
  throw Error(ErrorKind::unavailable, "it takes device memory, and no stage here copies to it.");
}

void require_parameters(const Descriptor& plugin, const Config& config) {
  for (const ParamSpec& param : plugin.params) {
    const std::string key = plugin.stage + "." + param.name;
    if (!param.fallback && (param.flags & FUNNEL_PARAM_OPTIONAL) == 0 &&
        std::ranges::count(config.sweep, key, &Axis::key) == 0) {
      reject(fmt::format("{} needs \"{}\": {}. Give it with --set {}=VALUE.", plugin.stage,
                         param.name, expected_values(param), key));
    }
  }
}

// A few of the files at or under the path.
std::vector<std::string> files_under(const fs::path& path) {
  constexpr std::size_t kMostFiles = 8;
  if (!fs::is_directory(path)) {
    return {path.string()};
  }
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied);
       entry != fs::recursive_directory_iterator() && files.size() < kMostFiles; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored; entry->is_regular_file(ignored)) {
      files.push_back(entry->path().string());
    }
  }
  if (files.empty()) {
    reject(fmt::format("--data: there are no files in {}.", path.string()));
  }
  return files;
}

std::vector<Entry> pipeline_for(const Descriptor& plugin, Catalog& built_in) {
  if (plugin.traits.takes_memory != FUNNEL_MEMORY_DEVICE ||
      plugin.traits.role == FUNNEL_ROLE_SOURCE) {
    return {entry_for(plugin)};
  }
  if (plugin.traits.role != FUNNEL_ROLE_BATCH) {
    reject("it takes single items in device memory, and Funnel can put only batches there.");
  }
  return {upload_entry(built_in), entry_for(plugin)};
}

Config config_at(const Size& size, const std::vector<Entry>& pipeline, const Overrides& overrides) {
  Config config{.dir = fs::current_path(),
                .synthetic = SyntheticSpec{.count = 16, .width = 200, .height = 150},
                .pipeline = pipeline};
  for (const auto& [key, value] :
       {std::pair{"image_size", size.image_size}, std::pair{"batch_size", size.batch_size},
        std::pair{"threads", size.threads}}) {
    config.sweep.push_back({key, key, {{std::to_string(value)}}});
  }
  apply_overrides(overrides, config);
  return config;
}

TrialPoint point_at(Config config, const std::vector<SweepAxis>& axes,
                    const std::vector<std::size_t>& choice) {
  Params params;
  config.sweep.clear();
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const Axis& axis = axes[index].given;
    const Setting& value = axis.values[choice[index]];
    if (axes[index].key == "backend" || axes[index].key == "enabled") {
      value.reject("the file decides which plugin is checked.");
    }
    params[axis.key] = axes[index].entry ? Value(value.text) : value.as(standard_axis(axis.key));
    config.sweep.push_back({axis.key, axis.place, {value}});
  }
  return {params, config};
}

}  // namespace

std::vector<TrialPoint> trial_points(const Descriptor& plugin, const Overrides& overrides,
                                     Catalog& built_in) {
  const std::vector<Entry> pipeline = pipeline_for(plugin, built_in);
  std::vector<TrialPoint> points;
  std::set<Params> seen;
  for (const Size& size : kSizes) {
    const Config config = config_at(size, pipeline, overrides);
    const std::vector<SweepAxis> axes = sweep_axes(config, size.threads);
    require_parameters(plugin, config);
    for (const std::vector<std::size_t>& choice : combinations(axes)) {
      if (TrialPoint point = point_at(config, axes, choice); seen.insert(point.params).second) {
        points.push_back(std::move(point));
      }
    }
  }
  return points;
}

std::vector<funnel_buffer> trial_inputs(const PointSpec& point, const Descriptor& plugin) {
  const StageSpec& stage = point.stages.back();
  const funnel_buffer& planned = point.stages.front().input;
  if (stage.is_source() || plugin.describes_input) {
    return {planned};
  }
  const std::int64_t side = point.environment.image_size;
  std::vector others{image_format(side, side),
                     tensor_format(FUNNEL_DTYPE_FLOAT32, {3, side, side}, FUNNEL_LAYOUT_CHW)};
  if (!stage.is_batch()) {
    // As a decoder gives them, and as a reader does.
    others.push_back(image_format(kVaries, kVaries));
    others.push_back(bytes_format(kVaries));
  }
  std::vector inputs{planned};
  for (const funnel_buffer& other : others) {
    if ((other.kind & stage.traits.takes_kinds) != 0 &&
        format_text(other) != format_text(planned)) {
      inputs.push_back(other);
    }
  }
  return inputs;
}

Trial make_trial(PointSpec point, const funnel_buffer& input, Inspector& inspector) {
  // A batch stage has one worker unless a config says otherwise, and a config may.
  const StageSpec& tried = point.stages.back();
  const int workers = std::max(tried.workers, std::min(tried.inner_threads, 2));
  point.lanes = {{.end = point.stages.size(), .workers = workers, .batch = tried.is_batch()}};
  const funnel_buffer* given = &input;
  for (StageSpec& stage : point.stages) {
    stage.input = *given;
    stage.inner_threads = std::max(1, stage.inner_threads * stage.workers / workers);
    stage.workers = workers;
    try {
      stage = inspector.configure(stage, point.environment);
    } catch (const Error& error) {
      // As in a run, where any failure of configure is a mistake in the config.
      throw error.kind() == ErrorKind::failed ? Error(ErrorKind::bad_input, error.what()) : error;
    }
    given = &stage.output;
  }
  const std::string& data = point.environment.dataset_path;
  const bool reads_files = input.kind == FUNNEL_KIND_BYTES && !data.empty();
  return {.point = point, .files = reads_files ? files_under(data) : std::vector<std::string>()};
}

}  // namespace funnel
