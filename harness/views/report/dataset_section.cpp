#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/sections.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

std::string whole_text(std::uint64_t number) { return with_commas(static_cast<double>(number)); }

std::string file_size_text(std::uint64_t bytes) { return bytes_text(static_cast<double>(bytes)); }

std::string megapixels_text(std::uint64_t pixels) {
  return fmt::format("{:.3g}", static_cast<double>(pixels) / 1e6);
}

std::string fraction_text(std::uint64_t part, std::uint64_t whole) {
  return part == 0 || whole == 0
             ? "0%"
             : share_text(static_cast<double>(part) / static_cast<double>(whole));
}

std::string format_name(const std::string& key) {
  static const std::map<std::string, std::string> names{{"jpeg", "JPEG"}, {"png", "PNG"},
                                                        {"webp", "WebP"}, {"bmp", "BMP"},
                                                        {"tiff", "TIFF"}, {"raw", "raw pixels"}};
  const auto found = names.find(key);
  return found == names.end() ? key : found->second;
}

// "all 6", or "a sample of 256".
std::string extent_text(std::uint64_t seen, const DatasetInfo& info) {
  return (seen < info.items ? "a sample of " : "all ") + whole_text(seen);
}

Table sizes_table(const DatasetInfo& info) {
  Table table{{"", "least", "10% below", "median", "90% below", "most", "from"}, "lrrrrrl"};
  const auto add = [&](const char* name, const Spread& spread, const std::string& from, auto text) {
    table.rows.push_back({name, text(spread.min), text(spread.p10), text(spread.median),
                          text(spread.p90), text(spread.max), from});
  };
  add("file size", info.profile->bytes, "all files found", file_size_text);
  if (const HeaderSample& sample = info.profile->sample; !sample.formats.empty()) {
    const std::string from = extent_text(sample.items, info);
    add("width", sample.width, from, whole_text);
    add("height", sample.height, from, whole_text);
    add("megapixels", sample.pixels, from, megapixels_text);
  }
  return table;
}

Table formats_table(const DatasetInfo& info) {
  const HeaderSample& sample = info.profile->sample;
  std::vector<std::pair<std::uint64_t, std::string>> kinds;
  kinds.reserve(sample.formats.size() + 1);
  for (const auto& [key, count] : sample.formats) {
    kinds.emplace_back(count, format_name(key));
  }
  std::ranges::stable_sort(kinds, std::greater{}, [](const auto& kind) { return kind.first; });
  if (sample.unreadable > 0) {
    kinds.emplace_back(sample.unreadable, "unreadable");
  }
  Table table{{"format", "in " + extent_text(sample.items, info), "share"}, "lrr"};
  for (const auto& [count, name] : kinds) {
    table.rows.push_back({name, whole_text(count), fraction_text(count, sample.items)});
  }
  return table;
}

std::string progressive_text(const DatasetInfo& info) {
  const HeaderSample& sample = info.profile->sample;
  if (sample.jpegs() == 0) {
    return "";
  }
  return fmt::format("Progressive JPEG: {} of {}{} ({}).", whole_text(sample.progressive_jpegs),
                     counted(static_cast<double>(sample.jpegs()), "JPEG"),
                     sample.items < info.items ? " in the sample" : "",
                     fraction_text(sample.progressive_jpegs, sample.jpegs()));
}

// From the dataset's folder, which the table of the machine names.
std::string short_path(const std::string& path, const DatasetSummary& dataset) {
  std::string folder = dataset.path.value_or("");
  folder += folder.ends_with('/') ? "" : "/";
  return dataset.path && path.starts_with(folder) ? path.substr(folder.size()) : path;
}

void add_costliest(const Result& result, Section& section) {
  const DatasetSummary& dataset = result.dataset;
  const ItemSurvey& times = *dataset.item_times;
  Table table{{"costliest files", "time", "÷ median"}, "lrr"};
  for (const CostlyItem& item : times.costliest) {
    table.rows.push_back({short_path(item.name, dataset), span_text(item.seconds),
                          times.median_seconds > 0
                              ? fmt::format("{:.1f}×", item.seconds / times.median_seconds)
                              : ""});
  }
  const bool has_point = dataset.timed_point < result.points.size();
  section.add(table);
  const bool is_part = times.items < dataset.info->items;
  section.add(Paragraph{fmt::format(
      "Timed one by one: {} of {}, through the stages before the batch{}. The median takes {}.{}",
      whole_text(times.items), counted(static_cast<double>(dataset.info->items), "file"),
      has_point ? at_text(result.points[dataset.timed_point].params, result) : "",
      span_text(times.median_seconds),
      is_part ? " They are the largest and a random draw, so a small file that is costly may be "
                "missed."
              : "")});
}

}  // namespace

Section dataset_section(const Subject& subject) {
  const DatasetSummary& dataset = subject.side->first().dataset;
  Section section{.heading = "The dataset"};
  if (!dataset.info || !dataset.info->profile) {
    return section;
  }
  const DatasetInfo& info = *dataset.info;
  Table largest{{"largest files", "size"}, "lr"};
  for (const LargeItem& item : info.profile->largest) {
    largest.rows.push_back({short_path(item.path, dataset), file_size_text(item.bytes)});
  }
  section.blocks = {
      Paragraph{fmt::format("{}, {} in all.",
                            counted(static_cast<double>(info.items), dataset_item(subject.result)),
                            file_size_text(info.total_bytes))},
      sizes_table(info), formats_table(info), Paragraph{progressive_text(info)}};
  if (dataset.item_times) {
    add_costliest(subject.side->first(), section);
  }
  section.add(largest);
  return section;
}

}  // namespace funnel::reporting
