// Adds up what the stacks cost, by their innermost named function.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/analysis/script_charges.hpp"

namespace funnel {

namespace {

// A function that costs the job less than this is not listed, however busy it is.
constexpr double kLeastCost = 0.01;
constexpr std::size_t kMostFunctions = 10;

template <typename Key>
std::pair<Key, double> commonest(const std::map<Key, double>& weights) {
  return *std::ranges::max_element(weights, {}, &std::pair<const Key, double>::second);
}

class FunctionSum {
 public:
  void add(const Charge& charge) {
    const SampledStack& stack = *charge.stack;
    const double weight = charge.cost;
    function_.cost += weight;
    function_.share += charge.share;
    function_.stage_shares.at(charge.stage) += charge.stage_share;
    // Zero stands for a line that was not kept.
    lines_[stack.frames[0].line] += stack.frames[0].line > 0 ? weight : 0;
    const CodePlace caller = stack.frames.size() > 1 ? stack.frames[1] : CodePlace{};
    callers_[caller.function] += weight;
    calls_[stack.has(kNamesLibrary) && caller.line > 0
               ? fmt::format("{}:{}", caller.file, caller.line)
               : ""] += weight;
    threads_[stack.thread.empty() ? "MainThread" : stack.thread] += weight;
    seconds_ += charge.time.seconds;
    modules_[stack.inside] += charge.time.seconds;
    packages_[stack.inside.substr(0, stack.inside.find('.'))] += charge.time.seconds;
    activities_[stack.activity] += charge.time.seconds;
  }

  CostlyFunction finished(const std::string& name, const std::string& file,
                          const std::string& process) {
    function_.place = {name, file, commonest(lines_).first};
    function_.process = process;
    function_.caller = commonest(callers_).first;
    function_.called_at = commonest(calls_).first;
    function_.thread = commonest(threads_).first;
    for (const auto& [library, seconds] : {commonest(packages_), commonest(modules_)}) {
      function_.inside = seconds > seconds_ / 2 ? library : function_.inside;
    }
    function_.computing = activities_[Activity::computing] / seconds_;
    function_.in_io = activities_[Activity::in_io] / seconds_;
    // Rounding, and several threads in one function, can overshoot.
    function_.share = std::min(function_.share, 1.0);
    function_.cost = std::min(function_.cost, 1.0);
    return function_;
  }

 private:
  CostlyFunction function_;
  double seconds_ = 0;
  std::map<int, double> lines_;
  std::map<std::string, double> callers_;
  std::map<std::string, double> calls_;
  std::map<std::string, double> threads_;
  std::map<std::string, double> modules_;
  std::map<std::string, double> packages_;
  std::map<Activity, double> activities_;
};

}  // namespace

std::vector<CostlyFunction> functions_of(const Charges& charges, const ChargeFilter& is_wanted) {
  // By name, file and process. A script's top level is no function, so there each line is apart.
  std::map<std::tuple<std::string, std::string, std::string, int>, FunctionSum> sums;
  for (const Charge& charge : charges) {
    const auto& [name, file, line] = charge.stack->frames.front();
    const char* process = charge.in_child ? "child" : "main";
    if (name != kOtherFunctions && charge.time.seconds > 0 && (!is_wanted || is_wanted(charge))) {
      sums[{name, file, charge.stack->has(kInWorker) ? "worker" : process,
            name == "<module>" ? line : 0}]
          .add(charge);
    }
  }
  std::vector<CostlyFunction> functions;
  for (auto& [key, sum] : sums) {
    const auto& [name, file, process, line] = key;
    if (CostlyFunction function = sum.finished(name, file, process); function.cost >= kLeastCost) {
      functions.push_back(std::move(function));
    }
  }
  std::ranges::stable_sort(functions, std::greater{}, &CostlyFunction::cost);
  functions.resize(std::min(functions.size(), kMostFunctions));
  return functions;
}

}  // namespace funnel
