// What the advisor needs of a pipeline or of a job, in order to try fixes on it.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "experiment/advice/change.hpp"
#include "results/result/result.hpp"

namespace funnel::advise {

struct Idea {
  // Without its gain. Several ideas with one id are forms of one fix, the simplest first.
  Fix fix;
  // Without one, fix.remark says why there is nothing to try.
  std::optional<Change> change;
  // Whether it can speed up the batch stages, and not only the loader.
  bool is_for_model = false;
};

// A change, and all that has been measured of it.
struct Outcome {
  Change change;
  // The fixes that it is made of. None where it serves the proof or the sizing.
  std::vector<Fix> steps;
  // Unless it failed, with `error`, or its turn never came.
  std::optional<Gain> gain;
  std::string error;
  // Whether the gain is only from a stand-in for the step, and the real one could yet be asked.
  bool is_provisional = false;
  // As many of each, taken in turn.
  std::vector<Round> base_rounds;
  std::vector<Round> rounds;
  // Of a pipeline.
  PointSpec spec;
  std::optional<Measurement> measurement;
  Analysis analysis;

  [[nodiscard]] bool helps() const { return error.empty() && gain && gain->verdict == "helps"; }
};

// It only grows, so that references to its members last.
using Outcomes = std::deque<Outcome>;

class Trials {
 public:
  Trials() = default;
  virtual ~Trials() = default;
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;

  // Those to prefer among equals come first.
  virtual std::vector<Idea> ideas() = 0;
  // Changes that are no fixes, but tell something.
  virtual std::vector<Change> other_changes() { return {}; }
  // The fixes that might add to the best so far. Empty if there is no time for them.
  virtual std::vector<Idea> additions(const Outcome& best, const Outcomes& all) = 0;

  // Each in turn with the baseline. One that fails says why, and the others go on.
  virtual void run(std::span<Outcome* const> outcomes, const std::string& label) = 0;
  // Adds to its rounds. False if there is no more time for it.
  virtual bool run_again(Outcome& outcome) = 0;

  // Adds the rest to the result's advice, which has its fixes. `best` may be null.
  virtual void finish(const Outcomes& outcomes, const Outcome* best) = 0;
  // What was found until then is kept.
  [[nodiscard]] virtual bool was_interrupted() const = 0;
};

}  // namespace funnel::advise
