#include "experiment/compare/side.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "core/analysis/repeats.hpp"
#include "experiment/compare/differences.hpp"
#include "experiment/compare/script_changes.hpp"
#include "experiment/compare/settings.hpp"

namespace funnel {

namespace {

// The stage keys that any file sweeps. Only they tell points apart: a key with one value is part
// of the pipeline, whether the config or --set gave it.
struct SweptKeys {
  std::set<std::string> all;
  std::set<std::string> of_workload;
};

SweptKeys swept_keys(const std::vector<StoredResult>& files) {
  SweptKeys keys;
  for (const StoredResult& file : files) {
    for (const std::string& key : settings_of(file.result).swept) {
      keys.all.insert(key);
      if (file.result.points.front().workload.contains(key)) {
        keys.of_workload.insert(key);
      }
    }
  }
  return keys;
}

Params matched_by(Params params, const std::set<std::string>& swept, const Params& fixed) {
  std::erase_if(params, [&](const auto& param) {
    return param.first.find('.') != std::string::npos && !swept.contains(param.first);
  });
  for (const std::string& key : swept) {
    if (const auto value = fixed.find(key); value != fixed.end()) {
      params.insert(*value);
    }
  }
  return params;
}

Throughput pooled_rate(const PooledPoint& point) {
  return point.sources.size() == 1 ? point.sources.front()->analysis->measured
                                   : pooled_runs(point.runs);
}

void pool_points(Side& side, const SweptKeys& keys) {
  std::map<Params, std::size_t> places;
  for (const StoredResult& file : side.files) {
    const Params fixed = settings_of(file.result).fixed;
    for (const PointResult& source : file.result.points) {
      const auto [place, is_new] =
          places.try_emplace(matched_by(source.params, keys.all, fixed), side.points.size());
      if (is_new) {
        side.points.push_back({.params = place->first, .agreed = source.params});
        side.points.back().workload = matched_by(source.workload, keys.of_workload, fixed);
      }
      PooledPoint& point = side.points[place->second];
      std::erase_if(point.agreed, [&source](const auto& param) {
        const auto own = source.params.find(param.first);
        return own == source.params.end() || own->second != param.second;
      });
      point.forecast = source.forecast ? source.forecast : point.forecast;
      if (source.failure) {
        point.error = source.failure->message;
      } else if (source.analysis) {
        point.sources.push_back(&source);
        point.runs.insert(point.runs.end(), source.runs.begin(), source.runs.end());
        if (source.runs.empty()) {
          point.runs.push_back(source.analysis->measured);
        }
      }
    }
  }
  for (PooledPoint& point : side.points) {
    point.pooled = point.is_measured() ? pooled_rate(point) : Throughput{};
  }
}

// A copy would pass for a second run that agrees perfectly.
bool is_same_run(const Result& one, const Result& other) {
  const auto rate = [](const PointResult& point) {
    return point.analysis ? point.analysis->measured.items_per_second : 0;
  };
  return one.context == other.context &&
         std::ranges::equal(one.points, other.points, {}, rate, rate);
}

void add_file(Side& side, StoredResult file) {
  for (const StoredResult& known : side.files) {
    if (is_same_run(known.result, file.result)) {
      side.notes.push_back({"same_run", fmt::format("{} is the same run as {}, and counts once.",
                                                    file.file, known.file)});
      return;
    }
  }
  if (!file.result.complete) {
    side.notes.push_back({"incomplete", file.file + ": " + stopped_text(file.result)});
  }
  if (!side.files.empty()) {
    const StoredResult& first = side.files.front();
    std::vector<Warning> found = work_differences(first.result, first.file, file.result, file.file);
    if (first.result.method == kScriptMethod && file.result.method == kScriptMethod) {
      for (const std::string& change : script_changes(first.result, file.result)) {
        found.push_back({"", fmt::format("From {} to {}: {}", first.file, file.file, change)});
      }
    }
    const std::vector<Trait> others = traits_of(file.result);
    for (const Trait& trait : traits_of(first.result)) {
      const auto other = std::ranges::find(others, trait.name, &Trait::name);
      if (other != others.end() && other->value != trait.value && trait.name != "kernel" &&
          trait.name != "memory") {
        found.push_back({"", fmt::format("They differ in {}: {} in {}, and {} in {}.", trait.name,
                                         trait.value, first.file, other->value, file.file)});
      }
    }
    if (first.result.ranks.empty() != file.result.ranks.empty()) {
      found.push_back(
          {"", fmt::format("Only one of {} and {} is of ranks.", first.file, file.file)});
    }
    for (const Warning& difference : found) {
      side.notes.push_back({"pool_mixed", fmt::format("The files pooled as {} are not alike. {}",
                                                      side.label, difference.message)});
    }
  }
  if (const std::optional<double> price = file.result.price_per_hour;
      price && side.price != price) {
    if (side.price) {
      side.notes.push_back(
          {"prices_differ",
           fmt::format("The files of {} have different prices; the last counts.", side.label)});
    }
    side.price = price;
  }
  side.files.push_back(std::move(file));
}

// Runs from before and after an edit are no repeats, whatever their label.
Side& side_for(const StoredResult& file, std::vector<Side>& sides) {
  const std::string& label = file.result.label;
  const auto is_other_code = [&file](const StoredResult& known) {
    return was_edited(known.result, file.result);
  };
  bool is_taken = false;
  for (Side& side : sides) {
    if (side.first().label == label) {
      if (std::ranges::none_of(side.files, is_other_code)) {
        return side;
      }
      is_taken = true;
    }
  }
  Side& side = sides.emplace_back();
  side.label = is_taken ? fmt::format("{} ({})", label, file.file) : label;
  if (is_taken) {
    side.notes.push_back(
        {"pool_split", fmt::format("The script was edited between the files labelled {}, so {} "
                                   "starts a side of its own.",
                                   label, file.file)});
  }
  return side;
}

void name_after_files(std::vector<StoredResult>& files) {
  std::map<std::string, int> seen;
  for (StoredResult& file : files) {
    const int count = ++seen[file.file];
    file.result.label = count == 1 ? file.file : fmt::format("{} ({})", file.file, count);
  }
}

}  // namespace

const Analysis& PooledPoint::typical() const {
  return *std::ranges::min(sources, {}, [this](const PointResult* source) {
            return std::abs(source->analysis->measured.items_per_second - pooled.items_per_second);
          })->analysis;
}

std::vector<Side> sides_of(std::vector<StoredResult> files) {
  const SweptKeys keys = swept_keys(files);
  if (files.size() > 1 && std::ranges::none_of(files, &StoredResult::relabelled) &&
      std::ranges::all_of(files, [&](const StoredResult& file) {
        return file.result.label == files.front().result.label;
      })) {
    name_after_files(files);
  }
  std::vector<Side> sides;
  for (StoredResult& file : files) {
    Side& side = side_for(file, sides);
    add_file(side, std::move(file));
  }
  for (Side& side : sides) {
    pool_points(side, keys);
  }
  return sides;
}

void set_price(std::vector<Side>& sides, const std::string& label, double price) {
  const auto side = std::ranges::find(sides, label, &Side::label);
  if (side == sides.end()) {
    std::vector<std::string> labels;
    std::ranges::transform(sides, std::back_inserter(labels), &Side::label);
    reject("--price: no result has the label " + in_quotes(label) + "." + suggest(label, labels));
  }
  side->price = price;
}

}  // namespace funnel
