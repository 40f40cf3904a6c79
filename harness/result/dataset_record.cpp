#include "result/dataset_record.hpp"

#include "util/json_writing.hpp"

namespace funnel {

namespace {

Json spread_json(const Spread& spread) {
  return {{"min", spread.min},
          {"p10", spread.p10},
          {"median", spread.median},
          {"p90", spread.p90},
          {"max", spread.max}};
}

Json header_sample_json(const HeaderSample& sample) {
  const auto if_readable = [&sample](const Spread& spread) {
    return sample.formats.empty() ? Json() : spread_json(spread);
  };
  const auto jpegs = static_cast<double>(sample.jpegs());
  return {
      {"items", sample.items},
      {"unreadable", sample.unreadable},
      {"formats", sample.formats},
      {"progressive_jpegs", sample.progressive_jpegs},
      {"progressive_share",
       jpegs > 0 ? Json(rounded(static_cast<double>(sample.progressive_jpegs) / jpegs)) : Json()},
      {"width", if_readable(sample.width)},
      {"height", if_readable(sample.height)},
      {"pixels", if_readable(sample.pixels)}};
}

}  // namespace

void record_dataset(Result& result, std::size_t point, const Measurement& measurement) {
  DatasetSummary& dataset = result.dataset;
  if (!dataset.info) {
    dataset.info = measurement.dataset;
  }
  if (!dataset.item_times && measurement.survey) {
    dataset.item_times = measurement.survey;
    dataset.timed_point = point;
  }
}

Json profile_json(const DatasetSummary& dataset) {
  if (!dataset.info || !dataset.info->profile) {
    return nullptr;
  }
  const DatasetProfile& profile = *dataset.info->profile;
  return {{"bytes", spread_json(profile.bytes)},
          {"largest", array_of(profile.largest,
                               [](const LargeItem& item) {
                                 return Json{{"path", item.path}, {"bytes", item.bytes}};
                               })},
          {"sample", header_sample_json(profile.sample)}};
}

Json item_times_json(const ItemSurvey& survey, std::size_t point) {
  return {{"point", point},
          {"items", survey.items},
          {"median_us", rounded(survey.median_seconds * 1e6)},
          {"costliest", array_of(survey.costliest, [](const CostlyItem& item) {
             return Json{{"path", item.name}, {"us", rounded(item.seconds * 1e6)}};
           })}};
}

}  // namespace funnel
