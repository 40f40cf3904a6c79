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
  // Where the thread has room for new arguments, and what is to be written there.
  std::uint64_t scratch = 0;
  std::string added;
  // Takes the call's result, and gives the one that the job gets.
  std::function<long(long)> afterwards;

  [[nodiscard]] int integer(int index) const { return static_cast<int>(arguments.at(index)); }
  // Gives the address at which the job will have it, with a zero at its end.
  std::uint64_t add_text(std::string_view text);
  // These use the job's memory, and throw CallFailed.
  [[nodiscard]] std::string text(int index) const { return text_at(arguments.at(index)); }
  [[nodiscard]] std::string text_at(std::uint64_t address) const;
  [[nodiscard]] std::string read(std::uint64_t address, std::size_t bytes) const;
  void write(std::uint64_t address, std::string_view bytes) const;
};

}  // namespace funnel::protect
