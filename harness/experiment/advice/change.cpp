#include "experiment/advice/change.hpp"

#include <algorithm>

namespace funnel::advise {

Change& Change::operator+=(const Change& later) {
  for (const auto& [key, value] : later.settings) {
    settings[key] = value;
  }
  data = {std::max(data.shorter_side, later.data.shorter_side), data.packed || later.data.packed,
          data.baseline || later.data.baseline};
  if (!later.moved.empty()) {
    moved = later.moved;
    before = later.before;
  }
  return *this;
}

Config changed(Config config, const Change& change) {
  constexpr const char* kPlace = "the trial";
  for (const auto& setting : change.settings) {
    std::erase_if(config.sweep, [&setting](const Axis& axis) { return axis.key == setting.first; });
    config.sweep.push_back({setting.first, kPlace, {{setting.second, true, kPlace}}});
  }
  if (!change.moved.empty()) {
    std::vector<Entry>& pipeline = config.pipeline;
    Entry entry{
        .stage = change.moved, .name = change.moved, .origin = {change.moved, true, kPlace}};
    if (const auto found = std::ranges::find(pipeline, change.moved, &Entry::name);
        found != pipeline.end()) {
      entry = *found;
      pipeline.erase(found);
    }
    pipeline.insert(std::ranges::find(pipeline, change.before, &Entry::name), entry);
  }
  return config;
}

}  // namespace funnel::advise
