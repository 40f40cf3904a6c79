#include "core/analysis/queueing.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <vector>

namespace funnel {

namespace {

// The logarithm of (count choose ready) * odds^ready, for each number ready.
std::vector<double> log_binomial_weights(int count, double log_odds) {
  std::vector<double> weights{0};
  for (int ready = 1; ready <= count; ++ready) {
    weights.push_back(weights.back() + std::log((count - ready + 1.0) / ready) + log_odds);
  }
  return weights;
}

class Network {
 public:
  Network(const BusyWorkers& busy, int other_count, int cpus, double imbalance)
      : other_count_(other_count),
        // Treat workers that never sleep as sleeping very little, to avoid dividing by zero.
        busy_weights_(log_binomial_weights(
            busy.count, std::log(busy.cpu / std::max(busy.asleep, busy.cpu * 1e-9)))) {
    for (int ready = 1; ready <= busy.count + other_count; ++ready) {
      const double unused = ready == 1 ? 0 : imbalance * std::exp2(-std::abs(ready - cpus));
      speeds_.push_back((std::min(ready, cpus) - unused) / ready);
      log_slowdowns_.push_back(log_slowdowns_.back() - std::log(speeds_.back()));
    }
  }

  struct CpusInUse {
    double busy = 0;
    double others = 0;
  };

  // The averages over all states, given how eager the other workers are to run.
  [[nodiscard]] CpusInUse solve(double others_log_odds) const {
    const std::vector<double> other_weights = log_binomial_weights(other_count_, others_log_odds);
    CpusInUse sum;
    double total = 0;
    // Weights are kept relative to the largest so far, since they overflow a double.
    double scale = -std::numeric_limits<double>::infinity();
    for (std::size_t busy = 0; busy < busy_weights_.size(); ++busy) {
      for (std::size_t others = 0; others < other_weights.size(); ++others) {
        const double log_weight =
            busy_weights_[busy] + other_weights[others] + log_slowdowns_[busy + others];
        if (log_weight > scale) {
          const double shrink = std::exp(scale - log_weight);
          sum = {sum.busy * shrink, sum.others * shrink};
          total *= shrink;
          scale = log_weight;
        }
        const double weight = std::exp(log_weight - scale);
        total += weight;
        sum.busy += weight * static_cast<double>(busy) * speeds_[busy + others];
        sum.others += weight * static_cast<double>(others) * speeds_[busy + others];
      }
    }
    return {sum.busy / total, sum.others / total};
  }

 private:
  int other_count_;
  std::vector<double> busy_weights_;
  // By the number of threads that are ready: each one's share of a CPU, and the logarithm of the
  // product of the inverses up to there.
  std::vector<double> speeds_{1};
  std::vector<double> log_slowdowns_{0};
};

}  // namespace

double shared_cpu_rate(const BusyWorkers& busy, const OtherWorkers& others, int cpus,
                       double imbalance) {
  const int other_count = others.cpu > 0 ? others.count : 0;
  if (busy.cpu <= 0 || busy.count + other_count <= cpus) {
    return busy.count / (busy.cpu + busy.asleep);
  }
  const Network network(busy, other_count, cpus, imbalance);
  // Finds the eagerness at which the others get just the CPU that the busy workers' items need.
  double low = -20;
  double high = 20;
  Network::CpusInUse in_use = network.solve(0);
  for (int step = 0; other_count > 0 && step < 24; ++step) {
    const bool others_fall_behind = in_use.others / others.cpu < in_use.busy / busy.cpu;
    (others_fall_behind ? low : high) = (low + high) / 2;
    in_use = network.solve((low + high) / 2);
  }
  return in_use.busy / busy.cpu;
}

}  // namespace funnel
