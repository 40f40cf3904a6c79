#include "targets/pipeline/engine/first_touch.hpp"

#include <gmock/gmock.h>

namespace funnel::test {
namespace {

std::optional<Warning> judged(const std::function<Fetches(int)>& fetches_of) {
  int item = 0;
  return find_slow_first_touch([&] { return fetches_of(item++); }, 30, 60);
}

TEST(FirstTouch, IsNamedWithItsCostEvenIfMostItemsWereTouchedBefore) {
  const Warning warning =
      judged([](int item) { return Fetches{item % 5 == 0 ? 0.021 : 0.001, 0.001, 0.001}; }).value();
  EXPECT_EQ(warning.id, "slow_first_touch");
  EXPECT_THAT(warning.message, testing::HasSubstr("6 of 30 items took 20.0 ms longer"));
}

TEST(FirstTouch, IsNotSeenInItemsThatAreAlwaysSlowOrSlowByChance) {
  EXPECT_EQ(judged([](int) { return Fetches{0.02, 0.02, 0.02}; }), std::nullopt);
  EXPECT_EQ(judged([](int item) {
              Fetches fetches{0.001, 0.001, 0.001};
              fetches.at(item % 3) = 0.02;
              return fetches;
            }),
            std::nullopt);
}

}  // namespace
}  // namespace funnel::test
