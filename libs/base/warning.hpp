#pragma once

#include <string>

namespace funnel {

struct Warning {
  // Stable, for scripts.
  std::string id;
  std::string message;
  bool operator==(const Warning&) const = default;
};

}  // namespace funnel
