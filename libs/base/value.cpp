#include "base/value.hpp"

#include <fmt/core.h>

namespace funnel {

std::string to_text(const Value& value) {
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

}  // namespace funnel
