// Makes a Trace of the profiler's events, in any of the forms that its versions give them.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/trace/trace.hpp"

namespace funnel {

// Those of its fields that are used. Times are in microseconds.
struct RawEvent {
  bool is_complete = false;
  std::string category;
  std::string name;
  std::optional<double> start;
  double duration = 0;
  // On the GPU, the device and the stream. Text is given as a hash.
  std::int64_t process = 0;
  std::int64_t thread = 0;
  std::int64_t correlation = 0;
  std::string stack;
  std::uint32_t called_from = 0;

  // Keeps the strings' memory.
  void clear();
};

class TraceBuilder {
 public:
  void add(const RawEvent& event);
  void name_device(std::int64_t id, const std::string& name) { device_names_[id] = name; }
  [[nodiscard]] std::size_t events() const { return trace_.host.size() + trace_.gpu.size(); }
  Trace finish() &&;

 private:
  NameId id_of(std::string_view name);

  Trace trace_;
  std::optional<double> origin_;
  std::deque<std::string> names_{""};
  std::unordered_map<std::string_view, NameId> ids_{{"", 0}};
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> threads_;
  std::map<std::int64_t, std::string> device_names_;
};

}  // namespace funnel
