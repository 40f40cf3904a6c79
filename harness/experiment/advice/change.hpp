// A way in which a trial differs from the baseline.
#pragma once

#include <compare>
#include <map>
#include <string>

#include "planning/config/config.hpp"

namespace funnel::advise {

// A copy of a sample of the dataset, to run on in its place.
struct DataChange {
  // Zero leaves the size alone.
  int shorter_side = 0;
  bool packed = false;
  bool baseline = false;  // progressive JPEGs are made so

  [[nodiscard]] bool is_set() const { return shorter_side > 0 || packed || baseline; }
  auto operator<=>(const DataChange&) const = default;
};

struct Change {
  // By axis or NAME.KEY, as they would be typed.
  std::map<std::string, std::string> settings;
  DataChange data;
  // The entry `moved` goes in front of the entry `before`. If there is none of that name, the stage
  // of that name is added.
  std::string moved;
  std::string before;
  std::string replayed;

  // Where the two disagree, the later one wins.
  Change& operator+=(const Change& later);
  bool operator==(const Change&) const = default;
};

// Of a config with one point. It leaves the data and the replay to the caller.
Config changed(Config config, const Change& change);

}  // namespace funnel::advise
