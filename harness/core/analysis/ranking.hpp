// Which point of a workload is best, and which must be measured again before saying so.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace funnel {

// Rates this close count as equal.
inline constexpr double kSameRate = 0.03;

// A measured point.
struct Candidate {
  std::size_t point = 0;
  double items_per_second = 0;
  int workers = 0;
  int threads = 0;
  int batch_size = 0;
};

// The one with the fewest workers, then the smallest batch, among those as fast as the fastest.
Candidate best_of(std::span<const Candidate> workload);

// The points that would have been best had they been fast enough, the fastest first.
std::vector<Candidate> cheaper_than_best(std::span<const Candidate> workload);

// The points whose order drift between their measurements could have changed, those that decide the
// choice first. Empty if no point is said to beat a close one.
std::vector<Candidate> contenders_of(std::span<const Candidate> workload);

}  // namespace funnel
