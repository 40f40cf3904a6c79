#include "sampler/line_table.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <string>

#include "base/random.hpp"

namespace funnel::sampling {
namespace {

using namespace std::string_literals;

TEST(LineTable, PairsStepAfterTheirBytesBefore310) {
  const std::string table = "\x00\x01\x04\x02\x06\xff"s;
  EXPECT_EQ(line_at(9, table, 10, 2), 11);
  EXPECT_EQ(line_at(9, table, 10, 4), 13);
  EXPECT_EQ(line_at(9, table, 10, 10), 12);
}

TEST(LineTable, AnInstructionWithoutALineTakesTheOneBefore) {
  EXPECT_EQ(line_at(10, "\x04\x01\x02\x80\x02\x03", 10, 4), 11);
  EXPECT_EQ(line_at(10, "\x04\x01\x02\x80\x02\x03", 10, 6), 14);
  const std::string table = "\xf8\xd8\x00\x00\xf8\xe8\x07"s;
  EXPECT_EQ(line_at(11, table, 10, 0), std::nullopt);
  EXPECT_EQ(line_at(11, table, 10, 4), 11);
  EXPECT_EQ(line_at(11, table, 10, 6), 8);
}

TEST(LineTable, ATableThatIsCutShortGivesItsLastLine) {
  EXPECT_EQ(line_at(9, "\x02\x01\x02", 10, 100), 11);
  EXPECT_EQ(line_at(11, "\xd8\x01\x01\xe8", 10, 100), 11);
  EXPECT_EQ(line_at(11, "", 10, 100), 10);
}

TEST(LineTable, AnEndlessNumberDoesNotOverflow) {
  EXPECT_EQ(line_at(11, "\xe8" + std::string(100, '\x7e'), 10, 0), std::numeric_limits<int>::max());
  EXPECT_EQ(line_at(11, "\xe8" + std::string(100, '\x7f'), 10, 0), 0);
}

TEST(LineTable, NoiseNeverGivesANegativeLine) {
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    std::string table(seed % 64, '\0');
    for (std::size_t i = 0; i < table.size(); ++i) {
      table[i] = static_cast<char>(mix(seed, i));
    }
    for (const int version : {8, 10, 11}) {
      const auto first_line = static_cast<int>(mix(seed, 64));
      const auto offset = static_cast<std::int8_t>(mix(seed, 65));
      EXPECT_GE(line_at(version, table, first_line, offset).value_or(0), 0);
    }
  }
}

}  // namespace
}  // namespace funnel::sampling
