#include "experiment/sweep/budget_search.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "core/analysis/statistics.hpp"

namespace funnel {

namespace {

int workers_in(const PointSpec& point) {
  int workers = 0;
  for (const LaneSpec& lane : point.lanes) {
    workers += lane.workers;
  }
  return workers;
}

}  // namespace

BudgetSearch::BudgetSearch(std::vector<const PointSpec*> specs, Result& result)
    : specs_(std::move(specs)),
      result_(&result),
      model_({result.machine.usable_cores, result.machine.affinity_cpus}),
      prospects_(specs_.size()),
      settled_(specs_.size()) {
  std::map<Params, std::size_t> places;
  for (std::size_t point = 0; point < specs_.size(); ++point) {
    keys_.push_back(setting_keys(*specs_[point]));
    const std::size_t place =
        places.try_emplace(result.points[point].workload, places.size()).first->second;
    workloads_.resize(places.size());
    workloads_[place].push_back(point);
  }
}

// A greedy cover. Of equal points it takes that with most workers, whose timing shows contention,
// and then the smallest batch, which is quickest.
std::vector<std::size_t> BudgetSearch::probes() const {
  std::vector<std::size_t> chosen;
  std::set<std::string> covered;
  for (;;) {
    std::tuple<std::size_t, int, int> most{};
    std::size_t best = 0;
    for (std::size_t point = 0; point < specs_.size(); ++point) {
      const auto fresh = std::ranges::count_if(keys_[point], [&](const std::string& key) {
        return !covered.contains(key) && !model_.knows(key);
      });
      const std::tuple<std::size_t, int, int> worth{fresh, workers_in(*specs_[point]),
                                                    -specs_[point]->environment.batch_size};
      if (!result_->points[point].failure && worth > most) {
        most = worth;
        best = point;
      }
    }
    if (std::get<0>(most) == 0) {
      return chosen;
    }
    chosen.push_back(best);
    covered.insert(keys_[best].begin(), keys_[best].end());
  }
}

// The rate that the point might reach.
double BudgetSearch::hope(std::size_t point) const {
  const double doubt = 0.03 + (errors_.empty() ? 0.05 : 2 * mean_of(errors_)) +
                       (prospects_[point]->unsure ? 0.1 : 0);
  return prospects_[point]->forecast.items_per_second * (1 + doubt);
}

std::optional<std::size_t> BudgetSearch::most_promising() const {
  std::optional<std::size_t> choice;
  std::size_t fewest_runs = specs_.size();
  for (const std::vector<std::size_t>& workload : workloads_) {
    double fastest = 0;
    std::size_t runs = 0;
    std::vector<Candidate> open;
    std::set<std::pair<std::string, Value>> values_run;
    for (const std::size_t point : workload) {
      const PointResult& known = result_->points[point];
      if (settled_[point] && known.analysis) {
        fastest = std::max(fastest, known.analysis->measured.items_per_second);
        values_run.insert(known.params.begin(), known.params.end());
        ++runs;
      } else if (!known.failure && prospects_[point]) {
        open.push_back({point, prospects_[point]->forecast.items_per_second,
                        workers_in(*specs_[point]), known.axis("threads"),
                        known.axis("batch_size")});
      }
    }
    std::erase_if(open,
                  [&](const Candidate& candidate) { return hope(candidate.point) < fastest; });
    if (open.empty() || runs >= fewest_runs) {
      continue;
    }
    fewest_runs = runs;
    // First the point that would be called best. Then the fastest, with a little credit for values
    // not yet run, since points that the model cannot tell apart are mostly alike in truth too.
    const auto worth = [&](const Candidate& candidate) {
      const auto fresh =
          std::ranges::count_if(result_->points[candidate.point].params,
                                [&](const auto& param) { return !values_run.contains(param); });
      return hope(candidate.point) * (1 + (0.005 * static_cast<double>(fresh)));
    };
    choice = runs == 0 ? best_of(open).point : std::ranges::max(open, {}, worth).point;
  }
  return choice;
}

void BudgetSearch::learn(std::size_t point, bool was_probe) {
  const std::optional<Analysis>& analysis = result_->points[point].analysis;
  settled_[point] = !was_probe;
  if (!analysis) {
    return;
  }
  if (!was_probe && prospects_[point]) {
    errors_.push_back(std::abs(std::log(analysis->measured.items_per_second /
                                        prospects_[point]->forecast.items_per_second)));
  }
  model_.learn(*specs_[point], *analysis);
  for (std::size_t other = 0; other < specs_.size(); ++other) {
    prospects_[other] = model_.prospect(*specs_[other], keys_[other]);
    PointResult& known = result_->points[other];
    if (prospects_[other] && !known.analysis && !known.failure) {
      known.forecast = prospects_[other]->forecast;
    }
  }
}

}  // namespace funnel
