#pragma once

#include <span>

#include "planning/plan/entry.hpp"
#include "planning/plan/inspector.hpp"

namespace funnel {

// The first stages, up to the first that changes the format: those that get the same data.
struct Receivers {
  std::size_t count = 0;
  std::uint32_t kinds = FUNNEL_KIND_ANY;
  bool read = false;
};
Receivers receivers_of(std::span<const ResolvedEntry> entries);

// For a pipeline without a source: what its receivers want.
funnel_buffer generated_input(std::span<const ResolvedEntry> entries,
                              const Environment& environment, Inspector& inspector);

}  // namespace funnel
