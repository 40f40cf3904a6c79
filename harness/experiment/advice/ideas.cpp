#include "experiment/advice/ideas.hpp"

#include <algorithm>

namespace funnel::advise {

namespace {

// Whether the model holds the pipeline back with no help from the loader.
bool model_is_the_limit(const Analysis& analysis) {
  const Limit& tightest = analysis.limits.front();
  double in_model = 0;
  for (const std::size_t index : tightest.stages) {
    const StageCost& stage = analysis.stages[index];
    in_model += stage.record.batch ? tightest.demand(stage) : 0;
  }
  return in_model > 0.9 * tightest.total_demand(analysis.stages) &&
         std::ranges::none_of(analysis.stages, [&](const StageCost& stage) {
           return !stage.record.batch &&
                  std::ranges::count(analysis.bottleneck.tied_with, stage.record.name) > 0;
         });
}

}  // namespace

Idea nothing_to_try(const std::string& id, const std::string& reason) {
  Idea idea;
  idea.fix.id = id;
  idea.fix.remark = reason;
  return idea;
}

bool has_setting(const StageSpec& stage, const char* key, const Value& value) {
  const auto found = stage.params.find(key);
  return found != stage.params.end() && found->second == value;
}

std::optional<std::size_t> stage_with(const Situation& situation, const std::string& parameter) {
  for (std::size_t index = 0; index < situation.descriptors.size(); ++index) {
    if (std::ranges::count(situation.descriptors[index]->params, parameter, &ParamSpec::name) > 0) {
      return index;
    }
  }
  return std::nullopt;
}

bool computes_in_model(const Analysis& analysis) {
  const Limit& tightest = analysis.limits.front();
  const StageCost& slowest = analysis.stages[tightest.largest_user(analysis.stages)];
  return tightest.resource == "cpu" && slowest.record.batch && !slowest.is_host_bound();
}

bool has_a_real_model(const PointSpec& spec) {
  return std::ranges::any_of(spec.stages, [](const StageSpec& stage) {
    return stage.is_batch() && !stage.has(FUNNEL_TRAIT_EMULATED);
  });
}

std::vector<Idea> ideas_for(const Situation& situation) {
  std::vector<Idea> ideas = data_ideas(situation);
  std::ranges::move(tuning_ideas(situation), std::back_inserter(ideas));
  std::ranges::move(gpu_ideas(situation), std::back_inserter(ideas));
  for (Idea& idea : ideas) {
    if (idea.change && !idea.is_for_model && model_is_the_limit(*situation.analysis)) {
      idea = nothing_to_try(idea.fix.id,
                            "The model is the limit, and this would only speed up the loader.");
    }
    idea.fix.settings = idea.change.value_or(Change{}).settings;
  }
  return ideas;
}

}  // namespace funnel::advise
