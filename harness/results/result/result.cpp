#include "results/result/result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "funnel/plugin.h"

namespace funnel {

int PointResult::axis(const std::string& key) const {
  const auto found = params.find(key);
  const auto* value = found == params.end() ? nullptr : std::get_if<std::int64_t>(&found->second);
  return value == nullptr ? 0 : static_cast<int>(*value);
}

std::string status_of(const PointResult& point) {
  if (point.was_run()) {
    return point.analysis ? "ok" : "failed";
  }
  return point.forecast ? "predicted" : "not_run";
}

Candidate candidate_of(const PointResult& measured, std::size_t index) {
  return {.point = index,
          .items_per_second = measured.analysis->bounded().items_per_second,
          .workers = measured.analysis->workers(),
          .threads = measured.axis("threads"),
          .batch_size = measured.axis("batch_size")};
}

std::vector<std::vector<Candidate>> workloads_of(const Result& result) {
  std::vector<std::vector<Candidate>> workloads;
  std::map<Params, std::size_t> places;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    const PointResult& point = result.points[index];
    if (!point.analysis) {
      continue;
    }
    const std::size_t place = places.try_emplace(point.workload, places.size()).first->second;
    workloads.resize(places.size());
    workloads[place].push_back(candidate_of(point, index));
  }
  return workloads;
}

std::vector<std::size_t> best_by_workload(const Result& result) {
  std::vector<std::size_t> best;
  for (const std::vector<Candidate>& workload : workloads_of(result)) {
    best.push_back(best_of(workload).point);
  }
  return best;
}

std::size_t lowest_rate_among(std::span<const std::size_t> points, const Result& result) {
  return std::ranges::min(points, {}, [&result](std::size_t point) {
    return result.points[point].analysis->measured.items_per_second;
  });
}

std::optional<int> largest_batch_that_fitted(const PointResult& point, const Result& result) {
  std::optional<int> largest;
  for (const PointResult& other : result.points) {
    Params settings = other.params;
    settings["batch_size"] = point.axis("batch_size");
    if (other.analysis && settings == point.params) {
      largest = std::max(largest.value_or(0), other.axis("batch_size"));
    }
  }
  return largest;
}

std::string stopped_text(const Result& result) {
  const std::size_t run = std::ranges::count_if(result.points, &PointResult::was_run);
  if (result.advice) {
    return "The trials were stopped before their end.";
  }
  if (result.repeat > 1 && run == result.planned_points) {
    return fmt::format("The sweep was stopped before the end of its {} runs.", result.repeat);
  }
  return fmt::format("The sweep was stopped after {} of {} points.", run, result.planned_points);
}

std::string ranks_text(const Result& result) {
  return counted(static_cast<double>(result.ranks.size()), "rank") + " on " +
         counted(static_cast<double>(std::ranges::count(result.ranks, 0, &Rank::local_rank)),
                 "host");
}

std::string rank_name(std::size_t rank, const Result& result) {
  return fmt::format(
      "rank {}{}", rank,
      rank < result.ranks.size() ? " on " + result.ranks[rank].machine.hostname : "");
}

std::string dataset_item(const Result& result) {
  std::string item;
  for (const PointResult& point : result.points) {
    for (std::size_t index = 0;
         point.analysis && item.empty() && index < point.analysis->stages.size(); ++index) {
      const StageRecord& stage = point.analysis->stages[index].record;
      item = stage.batch ? "" : stage.fact(FUNNEL_FACT_ITEM);
    }
  }
  if (item.empty() || item == "image") {
    return result.dataset.synthetic ? "synthetic photo" : "image";
  }
  return result.dataset.synthetic ? "synthetic " + item : item;
}

Params without_unused_size(Params params, const Analysis& analysis) {
  if (analysis.item() != "image") {
    params.erase("image_size");
  }
  return params;
}

Params telling_params(Params params, const Result& result) {
  const auto size = params.find("image_size");
  const auto needs_it = [&](const PointResult& point) {
    const auto own = point.params.find("image_size");
    return (point.analysis && point.analysis->item() == "image") ||
           (own != point.params.end() && own->second != size->second);
  };
  if (size != params.end() && std::ranges::none_of(result.points, needs_it)) {
    params.erase(size);
  }
  return params;
}

std::string point_text(const Params& params, const Result& result) {
  return params_text(telling_params(params, result), threads_in(result));
}

}  // namespace funnel
