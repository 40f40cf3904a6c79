#include "stored/readers.hpp"

namespace funnel {

namespace {

Spread read_spread(const Field& field) {
  const auto at = [&field](const char* key) { return field[key].whole<std::uint64_t>(); };
  return {at("min"), at("p10"), at("median"), at("p90"), at("max")};
}

HeaderSample read_header_sample(const Field& field) {
  HeaderSample sample{.items = field["items"].whole<std::uint64_t>(),
                      .unreadable = field["unreadable"].whole<std::uint64_t>(),
                      .progressive_jpegs = field["progressive_jpegs"].whole<std::uint64_t>(),
                      .width = read_spread(field["width"]),
                      .height = read_spread(field["height"]),
                      .pixels = read_spread(field["pixels"])};
  const Field formats = field["formats"];
  for (const Field& format : formats.members()) {
    sample.formats[format.key()] = format.whole<std::uint64_t>();
  }
  return sample;
}

}  // namespace

ItemSurvey read_item_times(const Field& field) {
  ItemSurvey times{field["items"].whole<std::size_t>(), field["median_us"].number() * 1e-6};
  const Field costliest = field["costliest"];
  for (const Field& item : costliest.elements()) {
    times.costliest.push_back({item["path"].text(), item["us"].number() * 1e-6});
  }
  return times;
}

void read_profile(const Field& funnel, DatasetSummary& dataset) {
  if (const Field times = funnel["item_times"]; times.is_set()) {
    dataset.item_times = read_item_times(times);
    dataset.timed_point = times["point"].whole<std::size_t>();
  }
  const Field described = funnel["dataset"];
  const Field field = described["profile"];
  if (!field.is_set() || !dataset.info) {
    return;
  }
  DatasetProfile& profile = dataset.info->profile.emplace();
  profile.bytes = read_spread(field["bytes"]);
  const Field largest = field["largest"];
  for (const Field& item : largest.elements()) {
    profile.largest.push_back({item["path"].text(), item["bytes"].whole<std::uint64_t>()});
  }
  profile.sample = read_header_sample(field["sample"]);
}

}  // namespace funnel
