#include "sampler/python_reader.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "sampler/line_table.hpp"

namespace funnel::sampling {
namespace {

constexpr std::size_t kMostFrames = 512;
constexpr std::size_t kMostInterpreters = 256;
constexpr std::size_t kMostThreadStates = 16384;
constexpr int kTries = 3;
constexpr std::size_t kPage = 4096;
constexpr int kOwnedByGenerator = 1;

// From 3.12 on, a frame with such an owner marks each call from C.
bool is_entry(int owner) { return owner == 3 || owner == 4; }

// Python knows a thread by its pthread_t, the address of a struct that holds the kernel's id. Only
// the field in steps of 16 bytes can be taken for it, since the others there are addresses.
std::size_t find_tid_in_pthread() {
  ProcFile memory("/proc/self/mem", 1);
  const long tid = syscall(SYS_gettid);
  for (std::size_t offset = 16; offset < 2048; offset += 16) {
    if (memory.value_at<int>(pthread_self() + offset) == tid) {
      return offset;
    }
  }
  return 0;
}

}  // namespace

PythonReader::PythonReader(const std::string& folder, Address runtime, const Layout& layout)
    : memory_(folder + "/mem", 0.5), runtime_(runtime), layout_(layout) {}

std::map<int, Address> PythonReader::thread_states() {
  static const std::size_t tid_in_pthread = find_tid_in_pthread();
  const auto pointer_at = [this](Address at) { return memory_.value_at<Address>(at).value_or(0); };
  std::map<int, Address> states;
  std::set<Address> seen;
  interpreters_.clear();
  for (Address interpreter = pointer_at(runtime_ + layout_.interpreters);
       interpreter != 0 && interpreters_.size() < kMostInterpreters;
       interpreter = pointer_at(interpreter + layout_.interpreter.next)) {
    interpreters_.push_back(interpreter);
    Address state = pointer_at(interpreter + layout_.interpreter.threads);
    while (state != 0 && seen.size() < kMostThreadStates && seen.insert(state).second) {
      const Record record(memory_, state);
      const auto tid = memory_.value_at<int>(record.get(layout_.thread.pthread) + tid_in_pthread);
      if (tid > 0) {
        // A thread has one for each interpreter, and lends its id to threads that it is starting.
        const auto [first, is_new] = states.emplace(*tid, state);
        if (!is_new && has_no_frames(first->second)) {
          first->second = state;
        }
      }
      state = record.get(layout_.thread.next);
    }
  }
  return states;
}

bool PythonReader::is_collecting() {
  return std::ranges::any_of(interpreters_, [this](Address interpreter) {
    const Address flag =
        (layout_.minor_version == 8 ? runtime_ : interpreter) + layout_.interpreter.collecting;
    // Where Python does not publish the place, the collector's pointer to its own youngest
    // generation confirms it.
    return memory_.value_at<int>(flag) == 1 &&
           (layout_.minor_version >= 13 || memory_.value_at<Address>(flag - 104) == flag - 176);
  });
}

std::optional<Frames> PythonReader::stack(Address thread_state, bool is_running, double now) {
  for (int i = 0; i < kTries; ++i) {
    const std::optional<Address> top = top_frame(thread_state);
    const auto raw = top ? walk(*top, is_running) : std::nullopt;
    if (auto frames = raw ? resolve(*raw, now) : std::nullopt) {
      return frames;
    }
  }
  return std::nullopt;
}

std::optional<Address> PythonReader::top_frame(Address thread_state) {
  const auto pointer = memory_.value_at<Address>(thread_state + layout_.thread.frame);
  if (!pointer || !layout_.thread.in_cframe) {
    return pointer;
  }
  const auto frame = memory_.value_at<Address>(*pointer + *layout_.thread.in_cframe);
  // Only the _PyCFrame inside the thread's state is ever without a frame.
  return frame == 0 && *pointer - thread_state > 512 ? std::nullopt : frame;
}

bool PythonReader::has_no_frames(Address thread_state) {
  const auto raw = walk(top_frame(thread_state).value_or(0), false);
  return raw && raw->empty();
}

// A frame that has returned or yielded meanwhile no longer leads to its caller.
bool PythonReader::can_be_outermost(int owner, bool is_running) const {
  if (layout_.minor_version <= 10) {
    const int executing = layout_.minor_version == 10 ? 0 : 1;
    return !is_running || owner == executing;
  }
  return layout_.minor_version == 11 ? !is_running || owner != kOwnedByGenerator : is_entry(owner);
}

// Does no more than it must, since the stack is changing.
std::optional<std::vector<PythonReader::RawFrame>> PythonReader::walk(Address frame,
                                                                      bool is_running) {
  const Layout::Frame& fields = layout_.frame;
  std::vector<RawFrame> raw;
  // From 3.11 on, the callers lie just below a frame, so one read gets many.
  const Address alignment = layout_.minor_version >= 11 ? kPage : 1;
  std::array<char, kPage + Record::kBytes> buffer{};
  std::string_view window;
  Address start = 0;
  for (std::size_t steps = 0; frame != 0 && raw.size() < kMostFrames; ++steps) {
    if (frame < start || frame - start + Record::kBytes > window.size()) {
      start = frame - (frame % alignment);
      window = {buffer.data(),
                memory_.read(start, std::span(buffer).first(frame - start + Record::kBytes))};
    }
    if (frame - start >= window.size() || steps > 4 * kMostFrames) {
      return std::nullopt;
    }
    const Record record(window.substr(frame - start));
    const int owner = record.get<std::uint8_t>(fields.owner);
    if (layout_.minor_version < 12 || !is_entry(owner)) {
      // From 3.14 on, the low bits of a reference are tags.
      raw.push_back(
          {frame, record.get(fields.code) & ~Address{3}, record.get(fields.instruction),
           fields.bytecode_copy != 0 ? record.get<std::uint32_t>(fields.bytecode_copy) : 0});
    }
    frame = record.get(fields.previous);
    if (frame == 0 ? !can_be_outermost(owner, is_running)
                   : std::ranges::find(raw, frame, &RawFrame::address) != raw.end()) {
      return std::nullopt;
    }
  }
  return raw;
}

std::optional<Frames> PythonReader::resolve(const std::vector<RawFrame>& raw, double now) {
  Frames frames;
  frames.reserve(raw.size());

  for (const RawFrame& frame : raw) {
    const Code* code = codes_.read(frame.code, now);
    const auto offset = code != nullptr ? offset_in(*code, frame) : std::nullopt;
    if (!offset) {
      return std::nullopt;
    }
    if (const auto line =
            line_at(layout_.minor_version, code->line_table, code->first_line, *offset)) {
      frames.push_back({code->name, code->file, *line});
    }
  }
  return frames;
}

// In bytes. It is negative in a frame that has not started.
std::optional<std::int64_t> PythonReader::offset_in(const Code& code, const RawFrame& frame) {
  if (layout_.minor_version < 11) {
    return std::int64_t{static_cast<std::int32_t>(frame.instruction)} *
           (layout_.minor_version == 10 ? 2 : 1);
  }
  Address start = frame.code + layout_.code.bytecode;
  if (frame.bytecode_copy != 0 && frame.instruction - start > Address(code.bytecode_bytes)) {
    const Address entry = code.bytecode_copies + (8 * (Address{frame.bytecode_copy} + 1));
    start = memory_.value_at<Address>(entry).value_or(0);
  }
  const auto offset = static_cast<std::int64_t>(frame.instruction - start);
  return offset >= -2 && offset <= code.bytecode_bytes ? std::optional(offset) : std::nullopt;
}

}  // namespace funnel::sampling
