#include "planning/plan/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "planning/config/limits.hpp"

namespace funnel {

namespace {

const std::vector<std::string>& standard_keys() {
  static const std::vector<std::string> keys{"batch_size", "threads", "image_size"};
  return keys;
}

SweepAxis stage_axis(const Axis& axis, const std::vector<Entry>& pipeline) {
  const std::size_t dot = axis.key.find('.');
  if (dot == std::string::npos) {
    reject(fmt::format("{}: unknown sweep key \"{}\".{} A sweep takes {} and NAME.KEY for a stage.",
                       axis.place, axis.key, did_you_mean(axis.key, standard_keys()),
                       join(standard_keys(), ", ")));
  }
  const std::string name = axis.key.substr(0, dot);
  const std::string key = axis.key.substr(dot + 1);
  const auto entry = std::ranges::find(pipeline, name, &Entry::name);
  if (entry == pipeline.end()) {
    std::vector<std::string> names;
    std::ranges::transform(pipeline, std::back_inserter(names), &Entry::name);
    const auto renamed = std::ranges::find(pipeline, name, &Entry::stage);
    reject(fmt::format("{}: no stage of the pipeline is named \"{}\".{}", axis.place, name,
                       suggest(renamed == pipeline.end() ? name : renamed->name, names)));
  }
  if (key == "stage" || key == "name") {
    reject(fmt::format("{}: \"{}\" cannot be swept. List both stages and sweep NAME.enabled.",
                       axis.place, key));
  }
  return {axis, static_cast<std::size_t>(entry - pipeline.begin()), key};
}

SweepAxis given_or(const Config& config, const std::string& key, int fallback) {
  const auto given = std::ranges::find(config.sweep, key, &Axis::key);
  const Axis usual{key, key, {{std::to_string(fallback)}}};
  return {given == config.sweep.end() ? usual : *given, std::nullopt, key};
}

double point_count(const std::vector<SweepAxis>& axes) {
  double count = 1;
  for (const SweepAxis& axis : axes) {
    count *= static_cast<double>(axis.given.values.size());
  }
  return count;
}

// Roughly what the plan holds for each point.
double bytes_per_point(const Config& config, const std::vector<SweepAxis>& axes) {
  constexpr double kPerSetting = 200;
  double bytes = 0;
  for (const Entry& entry : config.pipeline) {
    bytes += sizeof(StageSpec);
    for (const auto& [key, setting] : entry.settings) {
      bytes += kPerSetting + static_cast<double>(setting.text.size());
    }
  }
  for (const SweepAxis& axis : axes) {
    const std::vector<Setting>& values = axis.given.values;
    for (const Setting& value : values) {
      // It is kept as it was given, as a parameter, and twice in the point's name.
      bytes += 4 * (kPerSetting + static_cast<double>(value.text.size())) /
               static_cast<double>(values.size());
    }
  }
  return bytes;
}

void require_small_enough(const Config& config, const std::vector<SweepAxis>& axes) {
  const double count = point_count(axes);
  if (count > kMaxPoints) {
    reject(fmt::format("the sweep has {} points, and the most is {}. Sweep fewer values.",
                       count < 1e15 ? with_commas(count) : "over 10^15", with_commas(kMaxPoints)));
  }
  if (const double bytes = count * bytes_per_point(config, axes); bytes > kMaxPlanBytes) {
    reject(fmt::format(
        "the plan of {} with this pipeline would take {} MB, and the most is {} MB. "
        "Sweep fewer values, or shorten the pipeline and its settings.",
        counted(count, "point"), with_commas(std::ceil(bytes / 1e6)), kMaxPlanBytes / 1'000'000));
  }
}

}  // namespace

std::vector<SweepAxis> sweep_axes(const Config& config, double usable_cores) {
  std::vector<SweepAxis> axes{given_or(config, "image_size", 224)};
  for (const Axis& axis : config.sweep) {
    if (std::ranges::count(standard_keys(), axis.key) == 0) {
      axes.push_back(stage_axis(axis, config.pipeline));
    }
  }
  axes.push_back(given_or(config, "threads", static_cast<int>(std::ceil(usable_cores))));
  axes.push_back(given_or(config, "batch_size", 64));
  require_small_enough(config, axes);
  return axes;
}

ParamSpec standard_axis(const std::string& key) {
  if (key == "threads") {
    return ranged_spec(key, FUNNEL_PARAM_INT, 1, kMaxThreads);
  }
  return ranged_spec(key, FUNNEL_PARAM_INT, 1, key == "image_size" ? kMaxImageSize : kMaxBatchSize);
}

std::vector<std::vector<std::size_t>> combinations(const std::vector<SweepAxis>& axes) {
  std::vector<std::vector<std::size_t>> all(static_cast<std::size_t>(point_count(axes)));
  for (std::size_t point = 0; point < all.size(); ++point) {
    all[point].resize(axes.size());
    std::size_t rest = point;
    for (std::size_t axis = axes.size(); axis-- > 0;) {
      all[point][axis] = rest % axes[axis].given.values.size();
      rest /= axes[axis].given.values.size();
    }
  }
  return all;
}

}  // namespace funnel
