// Tests of a property on many random cases, which are the same in every run.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <iostream>
#include <string>

#include "planning/synthetic/random.hpp"

namespace funnel::test {

class Chance : public synthetic::Random {
 public:
  using Random::Random;

  bool one_in(int cases) { return uniform(1, cases) == 1; }
  template <typename Option>
  Option among(std::initializer_list<Option> options) {
    return options.begin()[uniform(0, static_cast<int>(options.size()) - 1)];
  }
};

// Checks the seeds from 1 to count, or those in FUNNEL_TEST_SEEDS: "17", or "1-5000". Stops at the
// first that fails, and names it.
template <typename Check>
void for_each_seed(std::uint64_t count, const Check& check) {
  std::uint64_t first = 1;
  std::uint64_t last = count;
  if (const char* chosen = std::getenv("FUNNEL_TEST_SEEDS")) {
    char* end = nullptr;
    first = std::strtoull(chosen, &end, 10);
    last = *end == '-' ? std::strtoull(end + 1, &end, 10) : first;
    ASSERT_TRUE(*end == '\0' && first <= last) << "FUNNEL_TEST_SEEDS is N or FIRST-LAST";
  }
  for (std::uint64_t seed = first; seed <= last && !testing::Test::HasFailure(); ++seed) {
    // Said beforehand, for a case that crashes or hangs.
    std::cout << "FUNNEL_TEST_SEEDS=" << seed << std::endl;  // NOLINT(performance-avoid-endl)
    SCOPED_TRACE("FUNNEL_TEST_SEEDS=" + std::to_string(seed));
    Chance chance(seed);
    ASSERT_NO_THROW(check(chance));
  }
}

}  // namespace funnel::test
