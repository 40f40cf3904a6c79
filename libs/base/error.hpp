#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace funnel {

enum class ErrorKind : std::uint8_t {
  failed,
  crashed,
  bad_input,
  unavailable,
  out_of_memory,
  interrupted
};

// A problem to show to the user. Its kind decides the exit status.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string stage = {})
      : std::runtime_error(message), kind_(kind), stage_(std::move(stage)) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  // The pipeline entry at fault, if one is known.
  [[nodiscard]] const std::string& stage() const { return stage_; }
  [[nodiscard]] std::string attributed() const {
    return stage_.empty() ? what() : stage_ + ": " + what();
  }

 private:
  ErrorKind kind_;
  std::string stage_;
};

[[noreturn]] inline void reject(const std::string& message) {
  throw Error(ErrorKind::bad_input, message);
}

}  // namespace funnel
