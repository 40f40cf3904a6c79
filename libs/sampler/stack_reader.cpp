#include "sampler/stack_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "sampler/known_code.hpp"

namespace funnel {

struct Beneath {
  const CodePlace* place;
  LibraryFrame frame;
};

namespace {

// Above the user's own frames, a launcher's or a wrapper's say nothing of these.
constexpr unsigned kOnlyBeneath = kInCollective | kJoining | kAwaitingChild;
constexpr std::size_t kMostFrames = 12;
// A job may run for days, so what is remembered of files and threads is forgotten at this size.
constexpr std::size_t kMostRemembered = 20'000;
constexpr double kDormantSeconds = 0.25;

template <typename Table>
void forget_if_large(Table& table) {
  if (table.size() > kMostRemembered) {
    table.clear();
  }
}

std::string dotted(const std::string& path) {
  return replaced(replaced(path.substr(0, path.rfind(".py")), "/__init__", ""), "/", ".");
}

// What follows the folder whose name has this mark in it.
std::optional<std::string> path_below(const std::string& file,
                                      std::initializer_list<std::string_view> marks) {
  for (const std::string_view mark : marks) {
    if (const std::size_t place = file.rfind(mark); place != std::string::npos) {
      return file.substr(file.find('/', place + mark.size() - 1) + 1);
    }
  }
  return std::nullopt;
}

// The innermost function of a library that knows the job's purpose, or else the one that was
// called.
const CodePlace& telling_function(const std::vector<Beneath>& beneath) {
  const auto has_meaning = [](int meaning) {
    return [meaning](const Beneath& one) { return meaning_of(one.frame) == meaning; };
  };
  if (const auto found = std::ranges::find_if(beneath, has_meaning(2)); found != beneath.end()) {
    return *found->place;
  }
  const auto called = std::find_if(beneath.rbegin(), beneath.rend(), has_meaning(1));
  return *(called == beneath.rend() ? beneath.front() : *called).place;
}

// Comprehensions are, and so are the methods that dataclasses generate.
bool is_part_of_caller(const CodePlace& place, const Frames& frames) {
  return place.function.ends_with("comp>") || place.function == "<genexpr>" ||
         (place.file == "<string>" && frames.back().file != "<string>");
}

Activity activity_of(const ThreadSample& thread, bool waits_for_others, bool only_sleeps,
                     bool is_event_loop) {
  if ((thread.state == ThreadState::running && !only_sleeps) ||
      thread.state == ThreadState::in_io) {
    return thread.state == ThreadState::running ? Activity::computing : Activity::in_io;
  }
  if (thread.state == ThreadState::asleep && !waits_for_others) {
    return thread.still_seconds > kDormantSeconds ? Activity::dormant : Activity::waiting;
  }
  return is_event_loop && waits_for_others ? Activity::idle : Activity::blocked;
}

// A library's own threads work for whichever threads are in a call of it, or else by themselves.
void add_native_work(const ProcessSample& sample, const std::vector<std::size_t>& callers,
                     std::vector<ThreadReading>& readings) {
  double cpu = 0;
  const ThreadSample* busiest = nullptr;
  bool is_running = false;
  for (const ThreadSample& thread : sample.threads) {
    if (!thread.frames) {
      cpu += thread.cpu_seconds;
      is_running = is_running || thread.state == ThreadState::running;
      busiest =
          busiest != nullptr && busiest->cpu_seconds >= thread.cpu_seconds ? busiest : &thread;
    }
  }
  if (busiest == nullptr || (!is_running && cpu < sample.seconds / 2)) {
    return;
  }
  for (const std::size_t index : callers) {
    auto& [tid, stack, time] = readings[index];
    time.cpu += cpu / static_cast<double>(callers.size());
    stack.tag_if(std::exchange(stack.activity, Activity::computing) == Activity::blocked,
                 kInNativeThreads);
  }
  if (callers.empty()) {
    const double seconds = std::min(cpu, sample.seconds);
    readings.push_back({busiest->tid,
                        {.frames = {{"<native threads>", "", 0}},
                         .tags = kInNativeThreads,
                         .thread = busiest->name,
                         .depth = sample.depth},
                        {seconds, cpu, seconds * sample.time}});
  }
}

}  // namespace

const StackReader::Origin& StackReader::origin_of(const std::string& file) {
  const auto [entry, is_new] = origins_.try_emplace(file);
  Origin& origin = entry->second;
  if (!is_new) {
    return origin;
  }
  origin.is_funnels = mentions_any(file, {"/funnel_probe/", "/funnel_bench/probe/"});
  if (const auto path =
          path_below(file, {"/lib/funnel/python/", "/site-packages/", "/dist-packages/"})) {
    origin.module = dotted(*path);
  } else if (const auto own = path_below(file, {"/lib/python3", "/lib64/python3"})) {
    origin = {dotted(*own), true};
  } else if (file.starts_with("<frozen ")) {
    origin = {file.substr(8, file.size() - 9), true};
  } else if (!file.ends_with(".py") && !file_names_.contains(file) &&
             !mentions_any(file, {"<string>", "<stdin>", "<ipython-input-", "<python-input-"})) {
    // Generated code, or a launcher that pip installs. A script without an ending is the user's.
    origin.module = file.starts_with('<') || mentions_any(file, {"/bin/"}) ? "runpy" : "";
  }
  return origin;
}

void StackReader::note_libraries(const std::vector<Beneath>& beneath, Reduced& reduced) const {
  const auto any_beneath = [&beneath](bool (*is_such)(const LibraryFrame&)) {
    return std::ranges::any_of(beneath, is_such, &Beneath::frame);
  };
  SampledStack& stack = reduced.stack;
  const LibraryFrame& innermost = beneath.front().frame;
  for (const Beneath& one : beneath) {
    stack.tags |= tags_of(one.frame);
  }
  stack.inside = innermost.module;
  reduced.waits_for_others = waits_for_others(innermost);
  reduced.only_sleeps = only_sleeps(innermost);
  reduced.is_event_loop = any_beneath(is_event_loop);
  reduced.in_library = !innermost.is_standard;
  if (stack.frames.empty() || stack.frames[0].function == "<module>" || any_beneath(takes_over) ||
      loop_lines_.contains(fmt::format("{}:{}", stack.frames[0].file, stack.frames[0].line))) {
    stack.frames.insert(stack.frames.begin(), telling_function(beneath));
    stack.tags |= kNamesLibrary;
  }
}

std::optional<StackReader::Reduced> StackReader::reduce(const Frames& frames) {
  forget_if_large(origins_);
  Reduced reduced;
  SampledStack& stack = reduced.stack;
  std::vector<Beneath> beneath;
  bool is_fetching = false;
  for (const CodePlace& place : frames) {
    const Origin& origin = origin_of(place.file);
    const LibraryFrame frame{origin.module, place.function, origin.is_standard};
    if (origin.is_funnels || is_part_of_caller(place, frames)) {
      continue;
    }
    if (is_importing(frame)) {
      return std::nullopt;
    }
    if (starts_process(frame)) {
      break;
    }
    stack.tags |= tags_of(frame) & ~kOnlyBeneath;
    is_fetching = is_fetching || fetches_in_worker(frame);
    if (origin.module.empty()) {
      stack.frames.push_back(place);
    } else if (stack.frames.empty()) {
      beneath.push_back({&place, frame});
    }
  }
  stack.frames.resize(std::min(stack.frames.size(), kMostFrames));
  stack.phase = stack.has(kInWorker) ? "fetch" : "";
  if (!beneath.empty()) {
    note_libraries(beneath, reduced);
  }
  for (CodePlace& place : stack.frames) {
    const auto better = file_names_.find(place.file);
    place.file = better == file_names_.end() ? place.file : better->second;
  }
  const bool has_no_work = stack.has(kInWorker) && !is_fetching;
  return stack.frames.empty() || has_no_work ? std::nullopt : std::optional(reduced);
}

void StackReader::name_thread(int tid, const std::string& name) {
  forget_if_large(thread_names_);
  thread_names_[tid] = name;
}

std::string StackReader::name_of(const ThreadSample& thread) const {
  const auto named = thread_names_.find(thread.tid);
  if (named != thread_names_.end()) {
    return named->second;
  }
  // Before Python 3.14, a thread has its program's name.
  return thread.name.starts_with("python") || thread.name.empty()
             ? fmt::format("thread {}", thread.tid)
             : thread.name;
}

std::optional<ThreadReading> StackReader::read_thread(const ProcessSample& sample,
                                                      const ThreadSample& thread) {
  Thread& known = threads_[thread.tid];
  if (known.frames != thread.frames) {
    known.frames = thread.frames;
    known.reduced = reduce(*thread.frames);
  }
  known.cpu = known.reduced ? known.cpu + thread.cpu_seconds : 0;
  if (!known.reduced) {
    return std::nullopt;
  }
  ThreadReading reading{
      thread.tid, known.reduced->stack, {sample.seconds, 0, sample.seconds * sample.time}};
  SampledStack& stack = reading.stack;
  stack.activity = activity_of(thread, known.reduced->waits_for_others, known.reduced->only_sleeps,
                               known.reduced->is_event_loop);
  stack.thread = thread.tid == sample.pid ? "" : name_of(thread);
  stack.depth = sample.depth;
  stack.tag_if(thread.state == ThreadState::on_child, kAwaitingChild);
  if (stack.activity == Activity::computing) {
    reading.time.cpu = std::exchange(known.cpu, 0);
    stack.tag_if(sample.is_collecting, kCollectingGarbage);
    stack.inside = sample.is_collecting ? "gc" : stack.inside;
  }
  return reading;
}

std::vector<ThreadReading> StackReader::read(const ProcessSample& sample) {
  forget_if_large(threads_);
  std::vector<ThreadReading> readings;
  std::vector<std::size_t> in_libraries;
  std::vector<std::size_t> in_own_calls;
  bool is_starting = false;
  for (const ThreadSample& thread : sample.threads) {
    std::optional<ThreadReading> reading =
        thread.frames ? read_thread(sample, thread) : std::nullopt;
    if (!reading) {
      is_starting = is_starting || thread.tid == sample.pid;
      continue;
    }
    const std::optional<Reduced>& reduced = threads_[thread.tid].reduced;
    const bool may_call =
        thread.state == ThreadState::on_lock || thread.state == ThreadState::running;
    if (may_call && reduced && reduced->in_library && !reduced->waits_for_others) {
      in_libraries.push_back(readings.size());
    } else if (may_call && reading->stack.inside.empty()) {
      in_own_calls.push_back(readings.size());
    }
    readings.push_back(std::move(*reading));
  }
  if (!is_starting) {
    add_native_work(sample, in_libraries.empty() ? in_own_calls : in_libraries, readings);
  }
  return readings;
}

}  // namespace funnel
