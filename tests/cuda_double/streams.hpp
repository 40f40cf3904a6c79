#pragma once

#include <driver_types.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "memory.hpp"
#include "registry.hpp"

// Deferred work. Nothing runs until the host waits for it, so whatever was not waited for shows.
namespace cuda_double {

struct Work {
  std::vector<Range> reads;
  std::vector<Range> writes;
  std::function<void()> run;
  std::string_view function = caller().function;
};

struct Stream;
// For each stream, how many of its pieces of work come before some point.
using Positions = std::map<Stream*, std::size_t>;

struct Stream {
  int device = 0;
  std::deque<Work> pending;
  std::size_t finished = 0;
  Positions waits_for;

  [[nodiscard]] std::size_t submitted() const { return finished + pending.size(); }
  [[nodiscard]] bool busy() const;
};

Registry<Stream, cudaStream_t>& streams();
Stream& stream_of(cudaStream_t stream);

// What a cuBLAS or cuDNN handle is tied to.
struct Binding {
  int device = caller().device;
  cudaStream_t stream = nullptr;

  void require_current() const;
  void bind(cudaStream_t new_stream);
  [[nodiscard]] Stream& bound_stream() const;
};

// Queues work, having checked it against all the work that might run at the same time.
void submit(Stream& stream, Work work);

// Queues a pause if CUDA_DOUBLE_SLOW names this way of doing the work.
void submit_delay_if_slow(Stream& stream, std::string_view way);

// Whether an operation is small enough to compute. Counts it for the report.
bool worth_computing(double flop);
// What converting one element costs, in multiplications and additions.
constexpr double kFlopPerConversion = 16;

// Unfinished work that uses the range, or null.
const Work* pending_user(const Range& range);
const Work* pending_writer(const Range& range);

// Runs a stream's work up to a position. `wait` is the host doing so, with any delay.
void finish(Stream& stream, std::size_t position);
void wait(Stream& stream, std::size_t position);
void finish_all_work();

}  // namespace cuda_double
