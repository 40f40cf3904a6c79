// Stages' costs, kept by their settings, from which points that were not run are predicted.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/spec/point_spec.hpp"
#include "results/result/result.hpp"

namespace funnel {

// For each stage, all that its cost per item may depend on, apart from its number of workers.
std::vector<std::string> setting_keys(const PointSpec& point);

struct Prospect {
  Forecast forecast;
  // Where limits are close, or workers outnumber those that were timed, the model is less sure.
  bool unsure = false;
};

class CostModel {
 public:
  explicit CostModel(const Hardware& hardware) : hardware_(hardware) {}

  // Of two timings of one setting, it keeps that with more workers, which shows contention.
  void learn(const PointSpec& point, const Analysis& analysis);
  [[nodiscard]] bool knows(const std::string& key) const { return costs_.contains(key); }
  // Nullopt until each of the point's stages has been timed.
  [[nodiscard]] std::optional<Prospect> prospect(const PointSpec& point,
                                                 const std::vector<std::string>& keys) const;

 private:
  Hardware hardware_;
  std::map<std::string, StageCost> costs_;
};

}  // namespace funnel
