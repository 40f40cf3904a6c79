#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "support/planning.hpp"
#include "support/property.hpp"

namespace funnel::test {
namespace {

struct Sweepable {
  std::string key;
  std::vector<Value> values;
  bool changes_job = false;
  // Where nothing sets it.
  Value usual;
  std::vector<std::string> Overrides::* flag = nullptr;
};

const std::vector<Sweepable>& sweepables() {
  static const std::vector<Sweepable> all{
      {"batch_size", {1, 8, 100}, false, 64, &Overrides::batch_size},
      {"threads", {1, 2, 7}, false, 4, &Overrides::threads},
      {"image_size", {8, 68, 128}, true, 224, &Overrides::image_size},
      {"last.level", {1, 2, 9}, true, 5},
      {"last.ratio", {0.25, 1.0, 3.5}, false, 0.5},
      {"last.colour", {"red", "green"}, true, "red"},
      {"last.flag", {true, false}, true, true}};
  return all;
}

// A config and a command line, with the values that each axis should get from them.
struct RandomSweep {
  std::vector<std::string> members;
  Overrides overrides;
  std::map<std::string, std::vector<Value>> axes;

  explicit RandomSweep(Chance& chance) {
    for (const Sweepable& axis : sweepables()) {
      if (chance.one_in(3)) {
        add_to_config(axis, chance);
      }
      if (chance.one_in(4)) {
        add_to_command_line(axis, chance);
      }
      if (axis.flag != nullptr) {
        axes.try_emplace(axis.key, std::vector{axis.usual});
      }
    }
  }

  // Some come twice.
  std::vector<std::string> draw(const Sweepable& axis, Chance& chance) {
    std::vector<std::string> texts;
    for (int left = chance.uniform(1, 3); left > 0; --left) {
      const Value& value = axis.values[chance.uniform(0, static_cast<int>(axis.values.size()) - 1)];
      texts.push_back(to_text(value));
      if (std::ranges::count(axes[axis.key], value) == 0) {
        axes[axis.key].push_back(value);
      }
    }
    return texts;
  }

  void add_to_config(const Sweepable& axis, Chance& chance) {
    std::vector<std::string> texts = draw(axis, chance);
    for (std::string& text : texts) {
      if (std::holds_alternative<std::string>(axis.usual) || chance.one_in(4)) {
        text = in_quotes(text);
      } else if (std::holds_alternative<std::int64_t>(axis.usual) && chance.one_in(4)) {
        text += ".0";
      }
    }
    const bool bare = texts.size() == 1 && chance.one_in(2);
    members.insert(members.begin() + chance.uniform(0, static_cast<int>(members.size())),
                   in_quotes(axis.key) + ": " + (bare ? texts[0] : "[" + join(texts, ", ") + "]"));
  }

  // It replaces the config's values, and a second mention adds to the first.
  void add_to_command_line(const Sweepable& axis, Chance& chance) {
    axes.erase(axis.key);
    for (int left = chance.among({1, 1, 2}); left > 0; --left) {
      const std::string typed = join(draw(axis, chance), ",");
      if (axis.flag != nullptr && chance.one_in(2)) {
        (overrides.*axis.flag).push_back(typed);
      } else {
        overrides.set.push_back(axis.key + "=" + typed);
      }
    }
  }

  [[nodiscard]] std::string config() const {
    return fmt::format(R"({{"sweep": {{{}}}, "pipeline": [{{"stage": "simulate"}},
                          {{"stage": "reporter", "name": "last", "level": 5}}]}})",
                       join(members, ", "));
  }

  [[nodiscard]] std::vector<Params> every_combination() const {
    std::vector<Params> all(1);
    for (const auto& [key, values] : axes) {
      for (Params params : std::exchange(all, {})) {
        for (const Value& value : values) {
          params[key] = value;
          all.push_back(params);
        }
      }
    }
    std::ranges::sort(all);
    return all;
  }
};

std::vector<Params> params_of(const Plan& plan) {
  std::vector<Params> all(plan.points.size());
  std::ranges::transform(plan.points, all.begin(), &PlannedPoint::params);
  return all;
}

// What will run, and not only what it is called.
void check_that_it_runs_as_named(const PlannedPoint& point) {
  Params runs{{"batch_size", point.spec.environment.batch_size},
              {"image_size", point.spec.environment.image_size},
              {"threads", point.spec.lanes.at(0).workers}};
  for (const auto& [key, value] : point.spec.stages.at(1).params) {
    runs["last." + key] = value;
  }
  Params workload;
  for (const Sweepable& axis : sweepables()) {
    const bool swept = point.params.contains(axis.key);
    EXPECT_EQ(runs.at(axis.key), swept ? point.params.at(axis.key) : axis.usual) << axis.key;
    if (swept && axis.changes_job) {
      workload[axis.key] = point.params.at(axis.key);
    }
  }
  EXPECT_EQ(point.workload, workload);
}

TEST(RandomSweeps, RunEveryCombinationExactlyOnce) {
  for_each_seed(100, [](Chance& chance) {
    const RandomSweep sweep(chance);
    SCOPED_TRACE(sweep.config() + " --set " + join(sweep.overrides.set, " --set "));
    const Plan plan = plan_of(sweep.config(), sweep.overrides);
    std::vector<Params> planned = params_of(plan);
    std::ranges::sort(planned);
    ASSERT_EQ(planned, sweep.every_combination());
    std::ranges::for_each(plan.points, check_that_it_runs_as_named);
  });
}

TEST(RandomSweeps, AreRepeatedInOrderByTheirResolvedConfig) {
  for_each_seed(40, [](Chance& chance) {
    const RandomSweep sweep(chance);
    const Plan plan = plan_of(sweep.config(), sweep.overrides);
    const Plan again = plan_of(plan.resolved_config);
    EXPECT_EQ(params_of(again), params_of(plan)) << plan.resolved_config;
    EXPECT_EQ(again.resolved_config, plan.resolved_config);
  });
}

}  // namespace
}  // namespace funnel::test
