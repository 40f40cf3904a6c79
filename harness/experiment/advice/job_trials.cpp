#include "experiment/advice/job_trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "experiment/advice/gain.hpp"
#include "experiment/advice/job_facts.hpp"
#include "experiment/advice/job_size.hpp"

namespace funnel::advise {

namespace {

// Fewer give an interval that is too wide to say anything.
constexpr std::size_t kLeastTurns = 3;
constexpr std::size_t kMostTurns = 12;
// For the turn that is under way when the time is up.
constexpr double kGraceSeconds = 4;

// From the loop's first step. It leaves room for a last turn, and for stopping the script.
double seconds_allowed(const ScriptPlan& plan) {
  constexpr double kUsualSeconds = 82;
  return kUsualSeconds * std::max(plan.least_seconds / 3, 1.0);
}

// On top of that. A real model often takes a minute.
double seconds_to_compile(const ScriptPlan& plan) { return 40 * plan.least_seconds; }

std::string names_of(const Outcome* outcome) {
  std::vector<std::string> ids;
  for (const Fix& step : outcome == nullptr ? std::vector<Fix>{} : outcome->steps) {
    ids.push_back(step.id);
  }
  return ids.empty() ? "the job as it is" : listed(ids);
}

Idea idea_of(const Json& json) {
  const std::map<std::string, std::string> settings = json.at("settings");
  return {{.id = json.at("id"),
           .action = json.at("action"),
           .changes = json.at("changes"),
           .code = json.at("code"),
           .remark = json.at("remark"),
           .settings = settings},
          Change{.settings = settings}};
}

}  // namespace

JobTrials::JobTrials(JobTarget& target, const Layout& layout, Result& result)
    : target_(&target),
      layout_(layout),
      result_(&result),
      index_(result.advice->point),
      plan_(&target.plan_of(index_)),
      point_(&target.point_of(index_)),
      analysis_(&*result.points[index_].analysis),
      facts_(facts_of(*point_, *analysis_, result.machine)),
      progress_(1, seconds_allowed(*plan_)),
      compile_seconds_left_(seconds_to_compile(*plan_)) {
  facts_["in_place"] = plan_->in_place;
  facts_["is_step_emulated"] = plan_->model_rate > 0;
  progress_.leave_out_counts();
  progress_.start_step("trying fixes", 1);
}

bool JobTrials::has_time(double seconds) const {
  return !was_interrupted_ && !has_failed_ && (!deadline_ || wall_seconds() + seconds < *deadline_);
}

ScriptStart* JobTrials::running_script() {
  if (ScriptStart* running = target_->running(index_)) {
    return running;
  }
  return target_->starts_left() > 0 && has_time(start_seconds_ + (4 * turn_seconds_))
             ? &target_->start(index_, "the script again, to go on with the trials")
             : nullptr;
}

double JobTrials::deadline_for(const Outcome* outcome) const {
  if (outcome != nullptr && traits_of(*outcome).compiles) {
    // One that never ends must leave the other fixes their time.
    return wall_seconds() + start_seconds_ + compile_seconds_left_ + (2 * turn_seconds_) +
           kGraceSeconds;
  }
  if (deadline_) {
    return *deadline_ + kGraceSeconds;
  }
  // The first order, for which a script that was started again must also reach its loop.
  const double timeout = plan_->loop_timeout_seconds;
  return wall_seconds() + (target_->has_begun() ? 0 : timeout) +
         std::min(seconds_allowed(*plan_), timeout);
}

std::vector<Json> JobTrials::ask(Json order, Outcome* outcome) {
  order["job"] = facts_;
  order["key"] = point_->record.key;
  std::string error;
  bool has_begun = false;
  try {
    ScriptStart* script = running_script();
    const double deadline = deadline_for(outcome);
    std::vector<Json> replies =
        script == nullptr ? std::vector<Json>{} : script->ask(order, deadline);
    if (outcome != nullptr && traits_of(*outcome).compiles && replies.empty() &&
        wall_seconds() >= deadline) {
      outcome->error = fmt::format(
          "Compiling did not end within {:g} s, so the gain was not measured. A larger "
          "--max-seconds gives it longer.",
          seconds_to_compile(*plan_));
    }
    if (!deadline_ && replies.empty() && wall_seconds() >= deadline) {
      has_failed_ = true;
      result_->run_warnings.push_back(
          {"rerun_failed",
           "No fix was tried, since the loop that was measured gave no answer in time."});
    }
    if (script != nullptr && script->loop_began()) {
      deadline_ = deadline_.value_or(*script->loop_began() + seconds_allowed(*plan_));
      start_seconds_ = *script->loop_began() - script->started();
    }
    const auto failed =
        std::ranges::find_if(replies, [](const Json& reply) { return reply.contains("error"); });
    if (failed == replies.end()) {
      return replies;
    }
    error = failed->at("error");
    has_begun = true;
  } catch (const Error& caught) {
    was_interrupted_ = caught.kind() == ErrorKind::interrupted;
    if (!was_interrupted_ && target_->ends_sweep(caught, true)) {
      throw;
    }
    error = caught.what();
    has_begun = target_->has_begun();
  }
  if (outcome != nullptr && has_begun && !was_interrupted_) {
    outcome->error = error;
  } else if (!was_interrupted_) {
    has_failed_ = true;
    result_->run_warnings.push_back(
        {"rerun_failed",
         "The trials ended early, since the script failed with no fix in force. " + error});
  }
  return {};
}

std::vector<Idea> JobTrials::ideas() {
  std::vector<Json> replies;
  while (replies.empty() && has_time(0) && running_script() != nullptr) {
    replies = ask({{"kind", "propose"}}, nullptr);
  }
  if (replies.empty()) {
    has_failed_ = true;
    return {};
  }
  // What any rank may not try, none may.
  std::map<std::string, std::string> refused;
  for (const Json& reply : replies) {
    for (const Json& reason : reply.at("not_tried")) {
      const std::string id = reason.at("id");
      if (refused.emplace(id, reason.at("message")).second && reason.at("is_fault")) {
        result_->run_warnings.push_back(
            {"fix_refused", fmt::format("A fix [{}] was not tried: {}", id, refused[id])});
      }
    }
  }
  for (const Json& json : replies.front().at("ideas")) {
    if (const Idea idea = idea_of(json); !refused.contains(idea.fix.id)) {
      ideas_.push_back(idea);
      traits_[idea.fix.settings] = {json.at("needs_step"), json.at("can_feed_loop"),
                                    json.at("changes_model"), json.at("compiles")};
    }
  }
  std::vector<Idea> all = ideas_;
  for (const auto& [id, reason] : refused) {
    all.push_back({{.id = id, .remark = reason}});
  }
  return all;
}

JobTrials::Traits JobTrials::traits_of(const Outcome& outcome) const {
  Traits all{.can_feed_loop = plan_->model_rate == 0};
  for (const Fix& step : outcome.steps) {
    const Traits& own = traits_.at(step.settings);
    all.needs_step = all.needs_step || own.needs_step;
    all.can_feed_loop = all.can_feed_loop && own.can_feed_loop;
    all.changes_model = all.changes_model || own.changes_model;
    all.compiles = all.compiles || own.compiles;
  }
  return all;
}

bool JobTrials::may_add(const Outcome& one, const Outcome& best) const {
  const bool is_apart = std::ranges::none_of(one.change.settings, [&best](const auto& setting) {
    return best.change.settings.contains(setting.first);
  });
  if (one.steps.size() != 1 || !one.gain || !one.error.empty() || !is_apart) {
    return false;
  }
  const Traits own = traits_of(one);
  const Traits bests = traits_of(best);
  // A rehearsal has no model.
  if ((own.changes_model || bests.changes_model) && !(own.can_feed_loop && bests.can_feed_loop)) {
    return false;
  }
  // Together they are compiled anew.
  for (const Outcome* part : {&one, &best}) {
    if (compile_seconds_.contains(part) && compile_seconds_.at(part) > compile_seconds_left_) {
      return false;
    }
  }
  // Channels-last often gains only in 16 bits.
  if (own.changes_model && bests.changes_model) {
    return true;
  }
  // Once the step is the limit, only what speeds up the step can add anything.
  return one.helps() && (best.gain->next_stage != kStepStage || own.needs_step);
}

std::vector<Idea> JobTrials::additions(const Outcome& best, const Outcomes& all) {
  constexpr std::size_t kMostAdditions = 2;
  std::vector<const Outcome*> others;
  for (const Outcome& one : all) {
    if (may_add(one, best)) {
      others.push_back(&one);
    }
  }
  std::ranges::stable_sort(others, std::greater{},
                           [](const Outcome* one) { return one->gain->measured; });
  std::vector<Idea> found;
  for (const Outcome* one : others) {
    // Each needs its turns, and so does the baseline.
    const auto turns = static_cast<double>((found.size() + 4) * kLeastTurns);
    const bool both_decode = one->steps.front().changes == "pixels" &&
                             std::ranges::count(best.steps, "pixels", &Fix::changes) > 0;
    if (found.size() < kMostAdditions && !both_decode && has_time(turns * turn_seconds_) &&
        (target_->running(index_) != nullptr || target_->starts_left() > 0)) {
      found.push_back({one->steps.front(), one->change});
    }
  }
  return found;
}

void JobTrials::charge_to_compiling(double seconds) {
  const double charged = std::min(seconds, compile_seconds_left_);
  deadline_ = deadline_.value_or(wall_seconds()) + charged;
  compile_seconds_left_ -= charged;
}

void JobTrials::note_compiling(Outcome& outcome, double seconds) {
  charge_to_compiling(seconds);
  double& longest = compile_seconds_[&outcome];
  longest = std::max(longest, seconds);
  if (outcome.steps.size() == 1) {
    Fix& fix = outcome.steps.front();
    const auto idea = std::ranges::find(ideas_, outcome.change, &Idea::change);
    fix.remark =
        fmt::format("{}{}Compiling took {:.0f} s, which the gain leaves out.", idea->fix.remark,
                    idea->fix.remark.empty() ? "" : " ", std::ceil(longest));
  }
}

std::optional<Round> JobTrials::take_turn(const char* kind, Outcome* outcome) {
  progress_.tick(progress_.is_drawn() ? "trying " + names_of(outcome) : "");
  const bool was_running = target_->running(index_) != nullptr;
  const double start = wall_seconds();
  const std::vector<Json> replies =
      ask({{"kind", kind},
           {"settings", (outcome == nullptr ? Change{} : outcome->change).settings},
           {"seconds", plan_->least_seconds / 3}},
          outcome);
  if (replies.empty()) {
    if (outcome != nullptr && traits_of(*outcome).compiles) {
      charge_to_compiling(wall_seconds() - start);
    }
    return std::nullopt;
  }
  double compiling = 0;
  for (const Json& reply : replies) {
    compiling = std::max(compiling, reply.at("compile_seconds").get<double>());
  }
  if (outcome != nullptr && compiling > 0) {
    note_compiling(*outcome, compiling);
  }
  if (was_running) {
    const double took = wall_seconds() - start - compiling;
    turn_seconds_ = turn_seconds_ > 0 ? std::lerp(turn_seconds_, took, 0.3) : took;
  }
  // The slowest rank sets the pace.
  double seconds = 0;
  double cpu = 0;
  for (const Json& reply : replies) {
    const Json& time = reply.at("time");
    const double steps = time.at("batches");
    seconds = std::max(seconds, time.at("seconds").get<double>() / steps);
    cpu += time.at("cpu").get<double>() / steps;
  }
  const double items = point_->items_per_step();
  return Round{
      .pipeline = {.items = items, .seconds = seconds, .cpu_seconds = cpu, .cpu_items = items}};
}

// Empty where that is not clear.
std::string JobTrials::next_stage(const Outcome& outcome, double speedup) const {
  const double rate = speedup * analysis_->measured.items_per_second;
  const Loop& loop = point_->loop();
  const bool has_pauses = loop.between_epochs + loop.stalls >= kStarvedShare;
  if (traits_of(outcome).changes_model) {
    // The step's new rate is not known, but the loader's is.
    const StageCost* loader = loader_of(*analysis_);
    const bool keeps_up = loader == nullptr || rate < 0.4 * loader->items_per_second;
    return keeps_up && !has_pauses ? kStepStage : "";
  }
  const double step_rate = step_of(*analysis_).items_per_second;
  if (rate > 0.8 * step_rate) {
    return kStepStage;
  }
  return rate < 0.4 * step_rate && !has_pauses ? kLoaderStage : "";
}

void JobTrials::judge(Outcome& outcome, bool is_rehearsal) const {
  const bool was_foreseen = outcome.gain && outcome.gain->predicted > 1.1;
  Gain gain = gain_of(outcome.base_rounds, outcome.rounds,
                      was_foreseen && !is_rehearsal ? 1 : static_cast<int>(ideas_.size()));
  gain.emulated = is_rehearsal;
  gain.predicted = is_rehearsal ? gain.measured : outcome.gain.value_or(Gain{}).predicted;
  gain.next_stage = next_stage(outcome, gain.measured);
  outcome.gain = gain;
  outcome.is_provisional = is_rehearsal && traits_of(outcome).can_feed_loop;
}

void JobTrials::run(std::span<Outcome* const> outcomes, const std::string& /*label*/) {
  std::vector<Outcome*> rehearsed;
  std::ranges::copy_if(outcomes, std::back_inserter(rehearsed), [this](const Outcome* one) {
    return !traits_of(*one).needs_step || !traits_of(*one).can_feed_loop;
  });
  for (std::size_t cycle = 0; cycle < kLeastTurns && !rehearsed.empty(); ++cycle) {
    // A third of the time is kept for the real loop.
    const double cycle_seconds = turn_seconds_ * static_cast<double>(rehearsed.size() + 1);
    const double kept = cycle < 2 ? 0 : seconds_allowed(*plan_) / 3;
    const std::optional<Round> base =
        has_time(cycle_seconds + kept) ? take_turn("rehearse", nullptr) : std::nullopt;
    for (Outcome* outcome : rehearsed) {
      if (const auto own =
              base && has_time(turn_seconds_) ? take_turn("rehearse", outcome) : std::nullopt) {
        outcome->base_rounds.push_back(*base);
        outcome->rounds.push_back(*own);
        judge(*outcome, true);
      }
    }
    std::erase_if(rehearsed, [](const Outcome* one) { return !one->error.empty(); });
  }
  for (Outcome* outcome : outcomes) {
    if (traits_of(*outcome).can_feed_loop) {
      outcome->base_rounds.clear();
      outcome->rounds.clear();
    }
    // No rehearsal says what a fix for the model is worth, so each gets these turns.
    const std::size_t turns = traits_of(*outcome).changes_model ? kLeastTurns : 0;
    while (outcome->rounds.size() < turns && outcome->error.empty() && run_again(*outcome)) {
    }
  }
}

// Which goes first alternates, so that a steady drift cancels.
bool JobTrials::take_pair(const char* kind, Outcome& outcome) {
  const bool is_base_first = outcome.rounds.size() % 2 == 0;
  const std::optional<Round> first = take_turn(kind, is_base_first ? nullptr : &outcome);
  const std::optional<Round> second =
      first ? take_turn(kind, is_base_first ? &outcome : nullptr) : std::nullopt;
  if (second) {
    outcome.base_rounds.push_back(is_base_first ? *first : *second);
    outcome.rounds.push_back(is_base_first ? *second : *first);
  }
  return second.has_value();
}

bool JobTrials::run_again(Outcome& outcome) {
  if (outcome.rounds.size() >= kMostTurns || !has_time(2 * turn_seconds_) ||
      running_script() == nullptr) {
    return false;
  }
  const bool is_rehearsal = !traits_of(outcome).can_feed_loop;
  const bool has_grown = take_pair(is_rehearsal ? "rehearse" : "turn", outcome);
  if (has_grown && (outcome.rounds.size() >= kLeastTurns || !outcome.is_provisional)) {
    judge(outcome, is_rehearsal);
  }
  return true;
}

void JobTrials::finish(const Outcomes& /*outcomes*/, const Outcome* best) {
  progress_.finish_step("done");
  Advice& advice = *result_->advice;
  const Machine& machine = result_->machine;
  advice.is_settled = advice.is_settled && (!has_failed_ || !ideas_.empty());
  advice.sizing = sizing_of(*point_, *analysis_, machine, layout_, best);
  if (best == nullptr) {
    advice.estimate = estimate_for(*analysis_, {machine.usable_cores, machine.affinity_cpus});
  }
}

}  // namespace funnel::advise
