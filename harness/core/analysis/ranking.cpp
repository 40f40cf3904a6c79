#include "core/analysis/ranking.hpp"

#include <algorithm>
#include <tuple>

namespace funnel {

namespace {

auto price(const Candidate& candidate) {
  return std::tuple(candidate.workers, candidate.threads, candidate.batch_size,
                    -candidate.items_per_second);
}

// Cheapest first.
std::vector<Candidate> near_fastest(std::span<const Candidate> workload, double share) {
  const double fastest =
      std::ranges::max(workload, {}, &Candidate::items_per_second).items_per_second;
  std::vector<Candidate> near;
  std::ranges::copy_if(workload, std::back_inserter(near), [&](const Candidate& candidate) {
    return candidate.items_per_second >= fastest * (1 - share);
  });
  std::ranges::stable_sort(near, {}, price);
  return near;
}

}  // namespace

Candidate best_of(std::span<const Candidate> workload) {
  return near_fastest(workload, kSameRate).front();
}

std::vector<Candidate> cheaper_than_best(std::span<const Candidate> workload) {
  const Candidate best = best_of(workload);
  std::vector<Candidate> cheaper;
  std::ranges::copy_if(workload, std::back_inserter(cheaper), [&best](const Candidate& candidate) {
    return price(candidate) < price(best);
  });
  std::ranges::stable_sort(cheaper, std::greater{}, &Candidate::items_per_second);
  return cheaper;
}

std::vector<Candidate> contenders_of(std::span<const Candidate> workload) {
  constexpr double kDrift = 0.25;
  std::vector<Candidate> near = near_fastest(workload, kDrift);
  if (near.size() == near_fastest(workload, kSameRate).size()) {
    return {};
  }
  // The best so far, then the cheaper points that it is said to beat, then the costlier ones; the
  // faster first within each.
  const Candidate best = best_of(workload);
  std::ranges::stable_sort(near, {}, [&best](const Candidate& candidate) {
    return std::tuple(candidate.point != best.point, price(candidate) > price(best),
                      -candidate.items_per_second);
  });
  return near;
}

}  // namespace funnel
