#include "streams.hpp"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <utility>

#include "settings.hpp"

namespace cuda_double {

namespace {

const Range* first_overlap(const std::vector<Range>& ranges, const Range& range) {
  for (const Range& other : ranges) {
    if (&other != &range && other.overlaps(range)) {
      return &other;
    }
  }
  return nullptr;
}

// The range of this work that cannot be used together with the given one, or null.
const Range* conflict(const Work& work, const Range& range, bool written) {
  const Range* found = first_overlap(work.writes, range);
  return found == nullptr && written ? first_overlap(work.reads, range) : found;
}

void check_range(Stream& stream, const Work& work, const Range& range, bool written) {
  require(range.place != Place::device || range.device == stream.device,
          "%s is on device %d, but the stream is on device %d", range.name, range.device,
          stream.device);
  if (const Range* alias = conflict(work, range, written)) {
    violation("%s overlaps %s", range.name, alias->name);
  }
  for (const auto& [handle, other] : streams().live()) {
    if (other == &stream) {
      continue;
    }
    const auto ordered = stream.waits_for.find(other);
    const std::size_t first = ordered == stream.waits_for.end() ? 0 : ordered->second;
    for (std::size_t i = std::max(first, other->finished); i < other->submitted(); ++i) {
      const Work& earlier = other->pending[i - other->finished];
      if (const Range* shared = conflict(earlier, range, written)) {
        violation("%s races with %s of %s, on another stream that was not waited for", range.name,
                  shared->name, std::string(earlier.function).c_str());
      }
    }
  }
}

const Work* pending_conflict(const Range& range, bool written) {
  for (const auto& [handle, stream] : streams().live()) {
    for (const Work& work : stream->pending) {
      if (conflict(work, range, written) != nullptr) {
        return &work;
      }
    }
  }
  return nullptr;
}

bool touches_memory(const Work& work) { return !work.writes.empty(); }

}  // namespace

bool Stream::busy() const { return std::any_of(pending.begin(), pending.end(), touches_memory); }

Registry<Stream, cudaStream_t>& streams() {
  static auto& registry = *new Registry<Stream, cudaStream_t>(Resource::stream, "stream");
  return registry;
}

Stream& stream_of(cudaStream_t stream) {
  require(stream != nullptr, "the default stream is used");
  return streams().get(stream);
}

void Binding::require_current() const {
  require(device == caller().device, "the handle is of device %d, but device %d is current", device,
          caller().device);
}

void Binding::bind(cudaStream_t new_stream) {
  require(new_stream == nullptr || stream_of(new_stream).device == device,
          "the stream and the handle are of different devices");
  stream = new_stream;
}

Stream& Binding::bound_stream() const {
  require(stream != nullptr, "the handle is not bound to a stream");
  return stream_of(stream);
}

void submit(Stream& stream, Work work) {
  for (const Range& range : work.writes) {
    check_range(stream, work, range, true);
  }
  for (const Range& range : work.reads) {
    check_range(stream, work, range, false);
  }
  if (settings::launch_microseconds() > 0 && !work.writes.empty()) {
    usleep(static_cast<useconds_t>(settings::launch_microseconds()));
  }
  stream.pending.push_back(std::move(work));
  std::size_t busy = 0;
  for (const auto& [handle, each] : streams().live()) {
    busy += each->busy() ? 1 : 0;
  }
  totals().most_busy_streams = std::max(totals().most_busy_streams, busy);
}

void submit_delay_if_slow(Stream& stream, std::string_view way) {
  if (settings::is_slow(way)) {
    submit(stream, {.run = [] { usleep(20'000); }});
  }
}

bool worth_computing(double flop) {
  const bool small = flop <= settings::most_flop_computed();
  ++(small ? totals().operations_computed : totals().operations_skipped);
  return small;
}

const Work* pending_user(const Range& range) { return pending_conflict(range, true); }
const Work* pending_writer(const Range& range) { return pending_conflict(range, false); }

void finish(Stream& stream, std::size_t position) {
  const std::string_view waiter = caller().function;
  while (stream.finished < position) {
    const Work work = std::move(stream.pending.front());
    stream.pending.pop_front();
    ++stream.finished;
    caller().function = work.function;
    work.run();
  }
  caller().function = waiter;
}

void wait(Stream& stream, std::size_t position) {
  const long delay = settings::delay_microseconds();
  if (delay > 0 && stream.finished < position && stream.busy()) {
    big_lock().unlock();
    usleep(static_cast<useconds_t>(delay));
    big_lock().lock();
  }
  finish(stream, position);
}

void finish_all_work() {
  for (const auto& [handle, stream] : streams().live()) {
    finish(*stream, stream->submitted());
  }
}

}  // namespace cuda_double
