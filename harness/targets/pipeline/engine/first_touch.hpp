// Finds out whether a source whose cache Funnel cannot manage is slow only on an item's first
// fetch.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "core/spec/notes.hpp"

namespace funnel {

// The seconds that three fetches of one item took, in order.
using Fetches = std::array<double, 3>;

// Fetches new items for about this long. fetch_next gives nullopt for one that is skipped.
std::optional<Warning> find_slow_first_touch(
    const std::function<std::optional<Fetches>()>& fetch_next, std::uint64_t most_items,
    double seconds);

}  // namespace funnel
