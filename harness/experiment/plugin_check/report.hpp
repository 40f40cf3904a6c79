// What `funnel plugin check` finds.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/value.hpp"
#include "core/spec/descriptor.hpp"

namespace funnel {

enum class Aspect : std::uint8_t { load, parameters, calls, input, output, memory };
inline constexpr std::array kAspects{Aspect::load,  Aspect::parameters, Aspect::calls,
                                     Aspect::input, Aspect::output,     Aspect::memory};

struct Fault {
  Aspect aspect = Aspect::load;
  std::string id;
  std::string message;
  std::string remedy;
  // The trial that showed it, as an index.
  std::optional<std::size_t> trial;
};

struct TrialRecord {
  Params params;
  // Empty for a source, and before the input is known.
  std::string input;
  std::uint64_t calls = 0;
  // Why the stage would not take this size or input, as it is free to decide.
  std::optional<Error> refusal;
};

struct CheckReport {
  std::string library;
  std::optional<Descriptor> descriptor;
  std::vector<TrialRecord> trials;
  std::vector<Fault> faults;
  // Why each was not checked, or not in full.
  std::map<Aspect, std::string> unchecked;
  // Set if it loads, but could not be tried at all.
  std::optional<Error> obstacle;
};

}  // namespace funnel
