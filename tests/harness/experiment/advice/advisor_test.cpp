#include "experiment/advice/advisor.hpp"

#include <gmock/gmock.h>

#include "experiment/advice/gain.hpp"

namespace funnel::advise {
namespace {

// A fix's gain, turn after turn, and round again.
struct Planted {
  std::string id;
  std::vector<double> gains;
};

class PlantedTrials final : public Trials {
 public:
  PlantedTrials(std::vector<Planted> fixes, int turns_left)
      : fixes_(std::move(fixes)), turns_left_(turns_left) {}

  std::vector<Idea> ideas() override {
    std::vector<Idea> ideas;
    for (const Planted& fix : fixes_) {
      const std::map<std::string, std::string> settings{{std::to_string(ideas.size()), "on"}};
      ideas.push_back({{.id = fix.id, .settings = settings}, Change{.settings = settings}});
    }
    return ideas;
  }

  std::vector<Idea> additions(const Outcome& /*best*/, const Outcomes& /*all*/) override {
    return combines ? ideas() : std::vector<Idea>{};
  }

  void run(std::span<Outcome* const> outcomes, const std::string& /*label*/) override {
    for (Outcome* outcome : outcomes) {
      for (int turn = 0; turn < 3; ++turn) {
        add_turn(*outcome);
      }
    }
  }

  bool run_again(Outcome& outcome) override {
    if (turns_left_-- <= 0) {
      return false;
    }
    add_turn(outcome);
    return true;
  }

  void finish(const Outcomes& /*outcomes*/, const Outcome* /*best*/) override {}
  [[nodiscard]] bool was_interrupted() const override { return false; }

  bool combines = false;

 private:
  void add_turn(Outcome& outcome) const {
    double gain = 1;
    for (const auto& [place, value] : outcome.change.settings) {
      const std::vector<double>& gains = fixes_[std::stoul(place)].gains;
      gain *= gains[outcome.rounds.size() % gains.size()];
    }
    outcome.base_rounds.push_back({.pipeline = {.items = 1, .seconds = 1}});
    outcome.rounds.push_back({.pipeline = {.items = 1, .seconds = 1 / gain}});
    outcome.gain = gain_of(outcome.base_rounds, outcome.rounds, 1);
  }

  std::vector<Planted> fixes_;
  int turns_left_;
};

Advice advice_from(std::vector<Planted> fixes, int turns_left, bool combines = false) {
  Result result;
  result.points.emplace_back().analysis.emplace().measured.items_per_second = 100;
  result.advice.emplace();
  PlantedTrials trials(std::move(fixes), turns_left);
  trials.combines = combines;
  give_advice(trials, result);
  return *result.advice;
}

TEST(Advisor, GoesOnWithAnUnclearFixThatCouldMatter) {
  const std::vector<Planted> noisy{{"noisy", {1.05, 1.6, 1.3}}};
  const Advice hurried = advice_from(noisy, 0);
  EXPECT_FALSE(hurried.combination);
  EXPECT_FALSE(hurried.is_settled);
  const Advice patient = advice_from(noisy, 20);
  EXPECT_NEAR(patient.combination.value().gain.items_per_second, 128, 5);
  EXPECT_TRUE(patient.is_settled);
}

TEST(Advisor, PrefersTheSimplerOfTwoFixesThatGainAlike) {
  EXPECT_EQ(advice_from({{"simple", {2}}, {"other", {2.1}}}, 9).fixes.front().id, "simple");
  EXPECT_EQ(advice_from({{"simple", {2}}, {"other", {2.5}}}, 9).fixes.front().id, "other");
}

TEST(Advisor, KeepsTheBetterFormOfAFix) {
  const Advice advice = advice_from({{"workers", {1.01}}, {"workers", {1.3}}}, 9);
  ASSERT_EQ(advice.fixes.size(), 1);
  EXPECT_TRUE(advice.fixes.front().settings.contains("1"));
}

TEST(Advisor, AddsOnlyTheFixesThatAddToTheBest) {
  const Advice advice = advice_from({{"a", {1.5}}, {"b", {2}}, {"c", {1.02}}}, 9, true);
  EXPECT_THAT(advice.combination.value().steps,
              testing::ElementsAre(testing::Field(&Fix::id, "b"), testing::Field(&Fix::id, "a")));
  EXPECT_NEAR(advice.combination.value().gain.measured, 3, 1e-9);
}

}  // namespace
}  // namespace funnel::advise
