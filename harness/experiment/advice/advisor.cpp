#include "experiment/advice/advisor.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"

namespace funnel::advise {

namespace {

// A fix that is less simple must gain this much more, so that noise does not choose between them.
constexpr double kClearLead = 1.12;
// A gain that may be this large is worth the time to settle.
constexpr double kWorthSettling = 1.15;
// Of a recommended gain: how far above it its interval may reach.
constexpr double kPreciseEnough = 1.1;
// A real step can gain this much more than its stand-in, since its threads suffer on full cores.
constexpr double kRehearsalError = 1.6;

bool beats(const Outcome& later, const Outcome& earlier) {
  if (!later.gain || !earlier.gain || later.helps() != earlier.helps()) {
    return later.helps() || (!earlier.gain && later.gain);
  }
  return later.gain->measured > kClearLead * earlier.gain->measured &&
         (later.steps.size() <= earlier.steps.size() || later.gain->low > earlier.gain->measured);
}

// Each trial ran beside a baseline of its own. Only their ratio holds once the machine drifts.
void quote_one_baseline(Advice& advice, double rate) {
  const auto rebase = [rate](Gain& gain) { gain.items_per_second = rate * gain.measured; };
  for (Fix& fix : advice.fixes) {
    if (fix.gain) {
      rebase(*fix.gain);
    }
  }
  if (advice.proof) {
    rebase(advice.proof->gain);
  }
  if (advice.combination) {
    rebase(advice.combination->gain);
  }
  if (advice.combination && advice.sizing.epoch_seconds) {
    advice.sizing.epoch_seconds_after_fixes =
        *advice.sizing.epoch_seconds / advice.combination->gain.measured;
  }
}

class Advisor {
 public:
  Advisor(Trials& trials, Advice& advice) : trials_(&trials), advice_(&advice) {}

  void try_fixes() {
    std::vector<Outcome*> fresh;
    for (const Idea& idea : trials_->ideas()) {
      if (idea.change) {
        fresh.push_back(&outcomes_.emplace_back(Outcome{*idea.change, {idea.fix}}));
      } else {
        advice_->not_tried.push_back({idea.fix.id, idea.fix.remark});
      }
    }
    for (const Change& change : trials_->other_changes()) {
      if (std::ranges::count(outcomes_, change, &Outcome::change) == 0) {
        fresh.push_back(&outcomes_.emplace_back(Outcome{change}));
      }
    }
    trials_->run(fresh, "trying fixes");
    settle(true);
  }

  // A fix moves the bottleneck, after which others may help that did nothing before.
  void combine() {
    constexpr int kMostSteps = 2;
    const Outcome* extended = nullptr;
    for (int step = 0; step < kMostSteps && best() != extended && !is_over(); ++step) {
      extended = best();
      std::vector<Outcome*> fresh;
      for (const Idea& idea :
           extended == nullptr ? std::vector<Idea>{} : trials_->additions(*extended, outcomes_)) {
        if (std::ranges::count(extended->steps, idea.fix.id, &Fix::id) == 0) {
          Outcome& both = outcomes_.emplace_back(Outcome{extended->change, extended->steps});
          both.change += *idea.change;
          both.steps.push_back(idea.fix);
          fresh.push_back(&both);
        }
      }
      trials_->run(fresh, "combining fixes");
      settle(true);
    }
  }

  // With `only_rivals`, just those that could change the recommendation.
  void settle(bool only_rivals) {
    while (Outcome* next = is_over() ? nullptr : most_urgent(only_rivals)) {
      if (!trials_->run_again(*next)) {
        out_of_time_.insert(next);
      }
    }
  }

  void write() {
    std::vector<const Outcome*> singles;
    for (const Outcome& outcome : outcomes_) {
      const auto same = std::ranges::find_if(singles, [&](const Outcome* other) {
        return !outcome.steps.empty() && other->steps.front().id == outcome.steps.front().id;
      });
      if (outcome.steps.size() == 1 && same == singles.end()) {
        singles.push_back(&outcome);
      } else if (outcome.steps.size() == 1 && beats(outcome, **same)) {
        *same = &outcome;
      }
    }
    const Outcome* first = best(1);
    std::ranges::stable_sort(singles, std::greater{}, [first](const Outcome* one) {
      return std::tuple(one == first, one->helps(), one->gain ? one->gain->measured : 0);
    });
    for (const Outcome* outcome : singles) {
      add_fix(*outcome);
    }
    const Outcome* chosen = best();
    if (chosen != nullptr) {
      advice_->combination = {chosen->steps, *chosen->gain};
    }
    advice_->is_settled = std::ranges::none_of(
        outcomes_, [&](const Outcome& one) { return &one != chosen && is_rival(one, chosen); });
    trials_->finish(outcomes_, chosen);
  }

 private:
  [[nodiscard]] bool is_over() const { return trials_->was_interrupted(); }

  [[nodiscard]] const Outcome* best(std::size_t most_steps = SIZE_MAX) const {
    const Outcome* found = nullptr;
    for (const Outcome& outcome : outcomes_) {
      if (outcome.helps() && !outcome.steps.empty() && outcome.steps.size() <= most_steps &&
          (found == nullptr || beats(outcome, *found))) {
        found = &outcome;
      }
    }
    return found;
  }

  // Whether it is undecided, and could yet be recommended in place of the leader.
  static bool is_rival(const Outcome& outcome, const Outcome* leader) {
    if (outcome.steps.empty() || !outcome.error.empty()) {
      return false;
    }
    const double bar = leader == nullptr ? kWorthSettling : kClearLead * leader->gain->measured;
    return !outcome.gain || (outcome.gain->verdict == "unclear" && outcome.gain->high >= bar);
  }

  static bool needs_more(const Outcome& outcome, const Outcome* leader, bool only_rivals) {
    if (!outcome.gain || !outcome.error.empty() || outcome.steps.empty()) {
      return is_rival(outcome, leader);
    }
    const Gain& gain = *outcome.gain;
    if (&outcome == leader) {
      return outcome.is_provisional || gain.high > kPreciseEnough * gain.measured;
    }
    const bool is_close =
        leader == nullptr || gain.measured * kRehearsalError > leader->gain->measured;
    const bool matters = outcome.steps.size() == 1 && (is_close || !only_rivals);
    return is_rival(outcome, leader) ||
           (matters && outcome.is_provisional && gain.measured > kWorthSettling);
  }

  // The leader until it is confirmed, and then its rivals in turn.
  Outcome* most_urgent(bool only_rivals) {
    const Outcome* leader = best();
    const auto urgency = [leader](const Outcome& one) {
      const double hope = one.gain ? one.gain->measured : kWorthSettling;
      return std::pair(&one == leader && one.is_provisional,
                       (hope - 0.9) / static_cast<double>(one.rounds.size() + 2));
    };
    Outcome* found = nullptr;
    for (Outcome& outcome : outcomes_) {
      if (!out_of_time_.contains(&outcome) && needs_more(outcome, leader, only_rivals) &&
          (found == nullptr || urgency(outcome) > urgency(*found))) {
        found = &outcome;
      }
    }
    return found;
  }

  void add_fix(const Outcome& outcome) {
    Fix fix = outcome.steps.front();
    if (!outcome.error.empty()) {
      fix.remark = outcome.error;
    } else if (outcome.gain) {
      fix.gain = outcome.gain;
    } else {
      advice_->not_tried.push_back({fix.id, "The time ran out before its turn."});
      return;
    }
    advice_->fixes.push_back(std::move(fix));
  }

  Trials* trials_;
  Advice* advice_;
  Outcomes outcomes_;
  std::set<const Outcome*> out_of_time_;
};

}  // namespace

std::optional<std::size_t> point_to_advise_on(const Result& result) {
  const std::vector<std::size_t> best = best_by_workload(result);
  if (best.empty()) {
    return std::nullopt;
  }
  return lowest_rate_among(best, result);
}

void give_advice(Trials& trials, Result& result) {
  Advisor advisor(trials, *result.advice);
  advisor.try_fixes();
  advisor.combine();
  advisor.settle(false);
  advisor.write();
  quote_one_baseline(*result.advice,
                     result.points[result.advice->point].analysis->measured.items_per_second);
  if (trials.was_interrupted()) {
    throw Error(ErrorKind::interrupted, "interrupted");
  }
}

}  // namespace funnel::advise
