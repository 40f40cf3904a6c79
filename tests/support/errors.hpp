#pragma once

#include <string>

#include "base/error.hpp"

namespace funnel::test {

// The message of the Error of this kind that the action throws, or else what happened instead.
template <typename Action>
std::string error_from(const Action& action, ErrorKind kind = ErrorKind::bad_input) {
  try {
    action();
  } catch (const Error& error) {
    return error.kind() == kind ? error.attributed() : "an error of another kind";
  }
  return "no error";
}

}  // namespace funnel::test
