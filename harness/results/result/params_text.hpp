// A point's settings in words.
#pragma once

#include <cstdint>
#include <string>

#include "base/value.hpp"

namespace funnel {

struct Result;

// What the axis "threads" sets.
enum class ThreadsAre : std::uint8_t { threads, num_workers, in_flight, inner };

ThreadsAre threads_in(const Result& result);
// For an axis or a column: "threads", "num_workers", "requests in flight" or "inner threads".
std::string threads_title(ThreadsAre kind);
// The same within a sentence, where it is "workers".
std::string threads_noun(ThreadsAre kind);

// "size 224, batch 64, 2 threads, decode.scaled=true", for the keys given.
std::string params_text(const Params& params, ThreadsAre kind = ThreadsAre::threads);

}  // namespace funnel
