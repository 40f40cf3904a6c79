// A system call of the job's that has not yet run, and what is to become of it.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace funnel::protect {

// It runs as it is, unless a member is changed.
struct StoppedCall {
  pid_t thread = 0;
  long number = 0;
  std::array<std::uint64_t, 6> arguments{};

  // With this, the call does not run.
  std::optional<long> answer;
  // An argument that is to point at these bytes.
  std::optional<std::pair<int, std::string>> replacement;
  // Takes the call's result, and gives the one that the job gets.
  std::function<long(long)> afterwards;

  [[nodiscard]] int integer(int index) const { return static_cast<int>(arguments.at(index)); }
  // These use the job's memory, and throw CallFailed.
  [[nodiscard]] std::string text(int index) const;
  [[nodiscard]] std::string read(std::uint64_t address, std::size_t bytes) const;
  void write(std::uint64_t address, std::string_view bytes) const;
};

}  // namespace funnel::protect
