#include "targets/job/profile/stack_table.hpp"

#include <algorithm>
#include <utility>

namespace funnel {

namespace {

constexpr std::size_t kMostStacks = 4000;

// Changes all but the heaviest stacks, so that they fall together.
void merge_light_stacks(StackTimes& table, std::size_t kept, void (*simplify)(SampledStack&)) {
  std::vector<std::pair<SampledStack, SampledTime>> all(table.begin(), table.end());
  std::ranges::sort(all, std::greater{}, [](const auto& one) { return one.second.seconds; });
  table.clear();
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (index >= kept) {
      simplify(all[index].first);
    }
    table[std::move(all[index].first)] += all[index].second;
  }
}

void keep_function(SampledStack& stack) {
  stack.frames = {{stack.frames[0].function, stack.frames[0].file, 0}};
  stack.inside.clear();
  stack.thread = stack.thread.empty() ? "" : "other threads";
}

void keep_no_name(SampledStack& stack) {
  keep_function(stack);
  stack.frames = {{kOtherFunctions, "", 0}};
  stack.tags &= kInWorker | kInLoader;
}

}  // namespace

void add_sample(const SampledStack& stack, const SampledTime& time, StackTimes& table) {
  table[stack] += time;
  if (table.size() > kMostStacks) {
    merge_light_stacks(table, kMostStacks / 4, keep_function);
    if (table.size() > kMostStacks / 2) {
      merge_light_stacks(table, kMostStacks / 2, keep_no_name);
    }
  }
}

void move_samples(StackTimes& from, StackTimes& to, const std::string& phase) {
  while (!from.empty()) {
    auto node = from.extract(from.begin());
    node.key().phase = node.key().phase == "fetch" ? "fetch" : phase;
    add_sample(node.key(), node.mapped(), to);
  }
}

}  // namespace funnel
