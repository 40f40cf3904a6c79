// The messages of a timed call. They are packed integers, since JSON would cost more than a light
// transform does. The other side is in python/funnel_bench/worker/channel.py.
#pragma once

#include <array>
#include <cstdint>

#include "funnel/plugin.h"

namespace funnel::python {

struct Format {
  static constexpr std::int64_t kNothing = -1;
  static constexpr std::int64_t kBytes = 0;

  // One of those, or FUNNEL_DTYPE_*.
  std::int64_t dtype = kNothing;
  std::int64_t layout = 0;
  std::int64_t rank = 0;
  std::array<std::int64_t, FUNNEL_MAX_RANK> shape{};
};

struct CallRequest {
  // Tells it from JSON.
  std::int64_t zero = 0;
  std::uint64_t index = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  // In the inbox, after the data or the labels.
  std::uint64_t attached_bytes = 0;
  Format format;
};

struct CallReply {
  std::int64_t zero = 0;
  // In the user's code.
  std::int64_t own_ns = 0;
  std::int64_t absent_ns = 0;
  std::int64_t cpu_ns = 0;
  // -1 for none.
  std::int64_t label = 0;
  // In the outbox, after the data.
  std::int64_t attached_bytes = 0;
  Format format;
};

Format to_message(const funnel_buffer& buffer);

// Throws if the format is not of that kind.
funnel_buffer from_message(const Format& format, std::uint32_t kind);

}  // namespace funnel::python
