#include "prepare/annotations/run_lengths.hpp"

#include "funnel/cpp/context.hpp"
#include "image/formats/image_header.hpp"
#include "prepare/raster.hpp"

namespace funnel::prepare {

namespace {

// A number is written five bits to a letter, lowest first, and in two's complement. From the
// fourth on, it is the difference from the last run of the same value.
constexpr int kFirstLetter = '0';
constexpr int kBase = 32;
constexpr std::size_t kPlainRuns = 3;

}  // namespace

RunLengths runs_from_text(std::string_view text) {
  constexpr std::int64_t kMostWeight = std::int64_t{1} << 35U;
  RunLengths runs;
  std::int64_t number = 0;
  std::int64_t weight = 1;
  for (const char letter : text) {
    const int digit = letter - kFirstLetter;
    if (digit < 0 || digit >= 2 * kBase || weight > kMostWeight) {
      return {};
    }
    if (digit >= kBase) {
      number += (digit - kBase) * weight;
      weight *= kBase;
      continue;
    }
    number += (digit >= kBase / 2 ? digit - kBase : digit) * weight;
    runs.push_back(number + (runs.size() >= kPlainRuns ? runs[runs.size() - 2] : 0));
    number = 0;
    weight = 1;
  }
  return runs;
}

std::string runs_as_text(const RunLengths& runs) {
  std::string text;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    std::int64_t number = runs[index] - (index >= kPlainRuns ? runs[index - 2] : 0);
    for (; number < -kBase / 2 || number >= kBase / 2; number >>= 5U) {
      text += static_cast<char>(kFirstLetter + kBase + (number & (kBase - 1)));
    }
    text += static_cast<char>(kFirstLetter + (number & (kBase - 1)));
  }
  return text;
}

RunLengths resize_runs(const RunLengths& runs, image::Size from, image::Size to) {
  image::require_within_pixel_limit(from.width, from.height);
  std::int64_t left = std::int64_t{from.width} * from.height;
  for (const std::int64_t run : runs) {
    left = run < 0 || run > left ? -1 : left - run;
  }
  if (left != 0 || runs.empty() || from.width == 0 || from.height == 0) {
    throw Skip("a mask's run lengths do not add up to its size");
  }
  if (from == to) {
    return runs;
  }
  std::vector<std::uint64_t> rows(to.height);
  for (std::size_t y = 0; y < rows.size(); ++y) {
    rows[y] = pixel_under(y, from.height, to.height);
  }
  RunLengths resized{0};
  std::size_t run = 0;
  std::uint64_t run_end = runs[0];
  for (int x = 0; x < to.width; ++x) {
    const std::uint64_t column = pixel_under(x, from.width, to.width) * from.height;
    for (const std::uint64_t row : rows) {
      while (column + row >= run_end) {
        run_end += runs[++run];
      }
      if (run % 2 == resized.size() % 2) {
        resized.push_back(0);
      }
      ++resized.back();
    }
  }
  return resized;
}

}  // namespace funnel::prepare
