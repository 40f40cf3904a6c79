// What the name of an event on the host gives away.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/trace/trace.hpp"
#include "sampler/stack_sample.hpp"

namespace funnel {

enum class StepPart : std::uint8_t { other, forward, backward, optimizer, data_wait };

enum class Role : std::uint8_t {
  none,
  step,
  loader,
  // Of a library that works on the CPU, such as gloo.
  collective,
  users_frame,
  // Of a library that knows the job's purpose, unlike PyTorch or the standard library.
  library_frame,
  module,
  // What the user or a trainer has called a stretch of code.
  label,
  op,
  // These two return only when the GPU is done: with all that was queued, or up to an event.
  sync,
  event_sync,
};

struct Meaning {
  Role role = Role::none;
  // Of a frame. Of the others, only a name to show.
  CodePlace place;
  // If it begins one.
  std::optional<StepPart> part;
  // Of a note that the probe makes once a batch has come: how long the loop had waited.
  double waited = 0;
};

Meaning meaning_of(std::string_view name, HostEventKind kind, const Trace& trace);

}  // namespace funnel
