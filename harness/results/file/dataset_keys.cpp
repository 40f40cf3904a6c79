#include "results/file/result_keys.hpp"

namespace funnel {

namespace {

void spread_keys(Keys& keys, Spread& spread) {
  keys("min", spread.min);
  keys("p10", spread.p10);
  keys("median", spread.median);
  keys("p90", spread.p90);
  keys("max", spread.max);
}

void header_sample_keys(Keys& keys, HeaderSample& sample) {
  keys("items", sample.items);
  keys("unreadable", sample.unreadable);
  keys("formats", sample.formats);
  keys("progressive_jpegs", sample.progressive_jpegs);
  keys.derived("progressive_share", [&] {
    const auto jpegs = static_cast<double>(sample.jpegs());
    return jpegs > 0 ? std::optional(static_cast<double>(sample.progressive_jpegs) / jpegs)
                     : std::nullopt;
  });
  for (const auto& [key, spread] : {std::pair{"width", &sample.width},
                                    {"height", &sample.height},
                                    {"pixels", &sample.pixels}}) {
    std::optional<Spread> known = sample.formats.empty() ? std::nullopt : std::optional(*spread);
    keys.nested(key, known, spread_keys);
    *spread = known.value_or(Spread{});
  }
}

void profile_keys(Keys& keys, DatasetProfile& profile) {
  keys.nested("bytes", profile.bytes, spread_keys);
  keys.nested("largest", profile.largest, [](Keys& own, LargeItem& item) {
    own("path", item.path);
    own("bytes", item.bytes);
  });
  keys.nested("sample", profile.sample, header_sample_keys);
}

}  // namespace

void dataset_keys(Keys& keys, DatasetSummary& dataset) {
  keys("path", dataset.path);
  keys("synthetic", dataset.synthetic);
  DatasetInfo info = dataset.info.value_or(DatasetInfo{});
  keys("items", info.items);
  keys("fingerprint", info.fingerprint);
  keys("total_bytes", info.total_bytes, kNullIfEmpty);
  keys("median_bytes", info.median_bytes, kNullIfEmpty);
  keys("median_width", info.median_width, kNullIfEmpty);
  keys("median_height", info.median_height, kNullIfEmpty);
  keys.nested("profile", info.profile, profile_keys);
  if (info.items > 0 || !info.fingerprint.empty()) {
    dataset.info = info;
  }
  keys.nested("storage", dataset.storage, [](Keys& own, Storage& storage) {
    own("file_system", storage.file_system);
    own("kind", storage.kind);
    own("model", storage.model, kNullIfEmpty);
  });
  keys.nested("skipped", dataset.skipped, [](Keys& own, SkippedItem& item) {
    own("path", item.path);
    own("reason", item.reason);
    own("stage", item.stage);
  });
}

void item_times_keys(Keys& keys, ItemSurvey& survey, std::size_t& point) {
  keys("point", point);
  keys("items", survey.items);
  keys("median_us", survey.median_seconds, kMicroseconds);
  keys.nested("costliest", survey.costliest, [](Keys& own, CostlyItem& item) {
    own("path", item.name);
    own("us", item.seconds, kMicroseconds);
  });
}

}  // namespace funnel
