#include "results/result/knee.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace funnel {

namespace {

bool has_requests(const PointResult& point) { return point.analysis && point.analysis->requests; }

// Unless none would be left.
template <typename Holds>
void keep_those(std::vector<Candidate>& points, const Holds& holds) {
  if (std::ranges::any_of(points, holds)) {
    std::erase_if(points, std::not_fn(holds));
  }
}

std::size_t knee_among(std::vector<Candidate> points, const Result& result) {
  // A server's rate varies by several percent from one load to the next.
  constexpr double kNearTop = 0.9;
  const auto requests = [&](const Candidate& one) -> const RequestAnalysis& {
    return *result.points[one.point].analysis->requests;
  };
  keep_those(points, [&](const Candidate& one) { return requests(one).failed_share() < 0.01; });
  keep_those(points, [&](const Candidate& one) { return requests(one).limit == "schedule"; });
  const double top = std::ranges::max(points, {}, &Candidate::items_per_second).items_per_second;
  keep_those(points, [&](const Candidate& one) { return one.items_per_second >= kNearTop * top; });
  return std::ranges::min(points, {},
                          [&](const Candidate& one) {
                            return std::pair(requests(one).in_flight * std::max(one.batch_size, 1),
                                             requests(one).p50);
                          })
      .point;
}

}  // namespace

Params without_load(Params params) {
  std::erase_if(params, [](const auto& param) {
    return param.first == "threads" || param.first.ends_with(".threads") ||
           param.first.ends_with(".rate");
  });
  return params;
}

bool loads_server(const Result& result) { return std::ranges::any_of(result.points, has_requests); }

std::vector<std::size_t> knees_of(const Result& result) {
  std::vector<std::size_t> knees;
  for (std::vector<Candidate>& workload : workloads_of(result)) {
    std::erase_if(workload,
                  [&](const Candidate& one) { return !has_requests(result.points[one.point]); });
    if (!workload.empty()) {
      knees.push_back(knee_among(workload, result));
    }
  }
  return knees;
}

std::vector<std::size_t> load_curve(const Result& result, std::size_t point) {
  const Params others = without_load(result.points[point].params);
  std::vector<std::size_t> curve;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    if (has_requests(result.points[index]) && without_load(result.points[index].params) == others) {
      curve.push_back(index);
    }
  }
  std::ranges::stable_sort(curve, {}, [&](std::size_t index) {
    const RequestAnalysis& requests = *result.points[index].analysis->requests;
    return std::pair(requests.rate, requests.in_flight);
  });
  return curve;
}

std::vector<std::size_t> curves_of(const Result& result, std::size_t point) {
  std::set<Params> seen;
  std::vector<std::size_t> firsts;
  for (std::size_t index = 0; index < result.points.size(); ++index) {
    const PointResult& other = result.points[index];
    if (has_requests(other) && other.workload == result.points[point].workload &&
        seen.insert(without_load(other.params)).second) {
      firsts.push_back(index);
    }
  }
  return firsts;
}

}  // namespace funnel
