// Each target gives any bytes to some parsers, and returns whether they were accepted. It catches
// only the errors that are meant for users, so anything else ends the program.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace funnel::fuzz {

// A config, or "--set " and then an assignment on each line.
bool try_config(std::string_view input);
// An image file, or a value in a Caffe LMDB.
bool try_images(std::string_view input);
// A list, "tar " and an archive, or "pattern " and a path with braces or wildcards.
bool try_listing(std::string_view input);
// A result, a Google Benchmark file, or what funnel watch saves.
bool try_result(std::string_view input);

inline void require(bool holds, const char* promise) {
  if (!holds) {
    std::fprintf(stderr, "It is not true that %s.\n", promise);
    std::abort();
  }
}

// Removes the prefix, if the input has it.
inline bool take_prefix(std::string_view& input, std::string_view prefix) {
  const bool has_it = input.starts_with(prefix);
  input.remove_prefix(has_it ? prefix.size() : 0);
  return has_it;
}

}  // namespace funnel::fuzz
