// Changing bytes at random nearly always breaks JSON's syntax, and then nothing behind the parser
// runs. So most changes here are to whole values.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "planning/synthetic/random.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace {

using funnel::synthetic::Random;

// clang-format off
constexpr std::array kOddValues{
    "null", "true", "false", "[]", "{}", "[[]]", "[{}]", "[null]", "0", "1", "2", "-1", "0.5",
    "-0.0", "1e-320", "1e-30", "1e-9", "1e15", "1e30", "1e308", "1999999999", "2147483648",
    "8999999999999999999", "-9223372036854775808", "18446744073709551615", "NaN", R"("")", R"("7")",
    R"("nan")", R"("\u0000")", R"("{}%s<\n\u001b")", R"("é𝄞")"};
// clang-format on

struct Extent {
  std::size_t start = 0;
  std::size_t size = 0;
};

// The first value of a member or an element after a place chosen at random. Roughly, since that
// place may be inside a string.
Extent some_value(std::string_view text, Random& random) {
  const std::size_t before =
      text.find_first_of(":[", random.uniform(0, static_cast<int>(text.size())));
  const std::size_t start = before == std::string_view::npos ? text.size() : before + 1;
  int depth = 0;
  bool in_string = false;
  std::size_t end = start;
  for (; end < text.size(); ++end) {
    const char letter = text[end];
    in_string = in_string != (letter == '"' && text[end - 1] != '\\');
    if (!in_string) {
      depth += letter == '[' || letter == '{' ? 1 : 0;
      depth -= letter == ']' || letter == '}' ? 1 : 0;
      if (depth < 0 || (depth == 0 && letter == ',')) {
        break;
      }
    }
  }
  return {start, end - start};
}

std::string replacement_for(std::string value, std::string_view text, Random& random) {
  switch (random.uniform(0, 5)) {
    case 0: {
      const Extent other = some_value(text, random);
      return std::string(text.substr(other.start, other.size));
    }
    case 1:
      return value + ',' + value;  // for an element
    case 2: {
      const std::size_t size = value.size();
      value.resize(size + 16);
      value.resize(
          LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(value.data()), size, value.size()));
      return value;
    }
    default:
      return kOddValues.at(random.uniform(0, kOddValues.size() - 1));
  }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  Random random(seed);
  if (random.uniform(0, 4) > 0) {
    std::string text(data, data + size);
    const Extent value = some_value(text, random);
    text.replace(value.start, value.size,
                 replacement_for(text.substr(value.start, value.size), text, random));
    if (!text.empty() && text.size() <= room) {
      std::ranges::copy(text, data);
      return text.size();
    }
  }
  return LLVMFuzzerMutate(data, size, room);
}
