#include "targets/trace/trace_reader.hpp"

#include <fmt/core.h>
#include <rapidjson/reader.h>

#include <array>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "targets/trace/trace_builder.hpp"
#include "targets/trace/trace_text.hpp"

namespace funnel {

namespace {

constexpr std::size_t kMostEvents = 20'000'000;
constexpr int kMostDepth = 100;

enum class TraceKey : std::uint8_t {
  none,
  events,
  devices,
  distributed,
  phase,
  category,
  name,
  process,
  thread,
  start,
  duration,
  correlation,
  stack,
  called_from,
  id,
  rank,
  world_size,
};

// It is called for every key, so it looks at the length first.
TraceKey key_named(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, TraceKey>, 16> kKeys{
      {{"ph", TraceKey::phase},
       {"ts", TraceKey::start},
       {"id", TraceKey::id},
       {"cat", TraceKey::category},
       {"pid", TraceKey::process},
       {"tid", TraceKey::thread},
       {"dur", TraceKey::duration},
       {"name", TraceKey::name},
       {"rank", TraceKey::rank},
       {"CallFrom", TraceKey::called_from},
       {"Call stack", TraceKey::stack},
       {"world_size", TraceKey::world_size},
       {"correlation", TraceKey::correlation},
       {"traceEvents", TraceKey::events},
       {"distributedInfo", TraceKey::distributed},
       {"deviceProperties", TraceKey::devices}}};
  for (const auto& [name, key] : kKeys) {
    if (name.size() == text.size() && name[0] == text[0] && name == text) {
      return key;
    }
  }
  return TraceKey::none;
}

std::int64_t number_in(std::string_view text) {
  std::int64_t number = 0;
  const bool is_number = std::from_chars(text.begin(), text.end(), number).ptr == text.end();
  return is_number ? number : static_cast<std::int64_t>(std::hash<std::string_view>{}(text));
}

// An event or a device is at depth 3, and an event's arguments at depth 4.
class TraceHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TraceHandler> {
 public:
  TraceHandler(TraceText& text, std::string file) : text_(&text), file_(std::move(file)) {}

  [[nodiscard]] bool has_events() const { return has_events_; }

  Trace finish() && {
    Trace trace = std::move(builder_).finish();
    trace.rank = rank_;
    trace.world_size = world_size_;
    return trace;
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    key_ = key_named({text, length});
    section_ = depth_ == 1 ? key_ : section_;
    has_events_ = has_events_ || section_ == TraceKey::events;
    return true;
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    take_text({text, length});
    return true;
  }
  bool Double(double number) {
    take_number(number);
    return true;
  }
  bool Int(int number) { return Double(number); }
  bool Uint(unsigned number) { return Double(number); }
  bool Int64(std::int64_t number) { return Double(static_cast<double>(number)); }
  bool Uint64(std::uint64_t number) { return Double(static_cast<double>(number)); }
  bool StartObject() { return StartArray(); }
  bool StartArray() {
    key_ = TraceKey::none;
    return ++depth_ < kMostDepth;
  }
  bool EndObject(rapidjson::SizeType /*members*/) {
    if (depth_ == 3) {
      take_object();
    }
    return EndArray(0);
  }
  bool EndArray(rapidjson::SizeType /*elements*/) {
    key_ = TraceKey::none;
    --depth_;
    text_->note_progress();
    return true;
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  void take_text(std::string_view text) {
    if (depth_ == 4 && key_ == TraceKey::stack) {
      event_.stack = text;
    } else if (depth_ == 4 && key_ == TraceKey::called_from) {
      event_.called_from = static_cast<std::uint32_t>(number_in(text.substr(text.rfind(':') + 1)));
    } else if (depth_ != 3) {
      return;
    } else if (key_ == TraceKey::phase) {
      event_.is_complete = text == "X";
    } else if (key_ == TraceKey::category) {
      event_.category = text;
    } else if (key_ == TraceKey::name) {
      event_.name = text;
    } else if (key_ == TraceKey::process || key_ == TraceKey::thread) {
      (key_ == TraceKey::process ? event_.process : event_.thread) = number_in(text);
    }
  }

  void take_number(double number) {
    const auto whole = static_cast<std::int64_t>(std::abs(number) < 9e18 ? number : 0);
    if (depth_ == 2 && section_ == TraceKey::distributed && whole >= 0 && whole < 1'000'000'000) {
      rank_ = key_ == TraceKey::rank ? std::optional<int>(whole) : rank_;
      world_size_ = key_ == TraceKey::world_size ? std::optional<int>(whole) : world_size_;
    } else if (depth_ == 4 && key_ == TraceKey::correlation) {
      event_.correlation = whole;
    } else if (depth_ != 3) {
      return;
    } else if (key_ == TraceKey::start) {
      event_.start = number;
    } else if (key_ == TraceKey::duration) {
      event_.duration = number;
    } else if (key_ == TraceKey::thread) {
      event_.thread = whole;
    } else if (key_ == (section_ == TraceKey::devices ? TraceKey::id : TraceKey::process)) {
      event_.process = whole;
    }
  }

  void take_object() {
    if (section_ == TraceKey::events) {
      builder_.add(event_);
    } else if (section_ == TraceKey::devices) {
      builder_.name_device(event_.process, event_.name);
    }
    event_.clear();
    if (builder_.events() > kMostEvents) {
      reject(file_ + ": the trace is over the limit of 20 million events. Record fewer steps.");
    }
  }

  TraceText* text_;
  std::string file_;
  TraceBuilder builder_;
  RawEvent event_;
  int depth_ = 0;
  TraceKey section_ = TraceKey::none;
  TraceKey key_ = TraceKey::none;
  bool has_events_ = false;
  std::optional<int> rank_;
  std::optional<int> world_size_;
};

}  // namespace

Trace read_trace(const std::filesystem::path& file) {
  const std::string name = file.string();
  TraceText text(file);
  TraceHandler handler(text, name);
  constexpr unsigned kFlags = rapidjson::kParseTrailingCommasFlag | rapidjson::kParseNanAndInfFlag;
  if (rapidjson::Reader().Parse<kFlags>(text, handler).IsError()) {
    reject(text.has_ended()
               ? name +
                     ": the trace is cut off: it ends in the middle of its JSON. The job may have "
                     "been stopped while it saved the trace, or the copy is incomplete."
               : fmt::format("{}:{}: not a trace: this is not valid JSON.", name, text.line()));
  }
  if (!handler.has_events()) {
    reject(name + R"(: not a trace of PyTorch's profiler: it has no "traceEvents".)");
  }
  return std::move(handler).finish();
}

}  // namespace funnel
