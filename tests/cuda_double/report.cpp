#include "report.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <map>
#include <string>

#include "call.hpp"
#include "settings.hpp"

namespace cuda_double {

namespace {

constexpr std::array kResourceNames{"device_memory",  "pinned_memory", "streams",        "events",
                                    "cublas_handles", "cudnn_handles", "nvjpeg_objects", "modules"};
std::array<std::size_t, kResourceNames.size()> live{};

// Never destroyed, like all the double's state: calls may come from any static destructor.
auto& calls = *new std::map<std::string_view, std::size_t>;

class JsonObject {
 public:
  JsonObject& raw(std::string_view key, std::string_view json) {
    members_.append(members_.empty() ? "\"" : ", \"").append(key).append("\": ").append(json);
    return *this;
  }
  JsonObject& add(std::string_view key, std::size_t n) { return raw(key, std::to_string(n)); }
  [[nodiscard]] std::string text() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

std::string live_json() {
  JsonObject json;
  for (std::size_t i = 0; i < live.size(); ++i) {
    json.add(kResourceNames[i], live[i]);
  }
  return json.text();
}

std::string calls_json() {
  JsonObject json;
  for (const auto& [function, count] : calls) {
    json.add(function, count);
  }
  return json.text();
}

std::string bytes_json() {
  return JsonObject()
      .add("h2d_pinned", totals().to_device.pinned)
      .add("h2d_pageable", totals().to_device.pageable)
      .add("d2h_pinned", totals().to_host.pinned)
      .add("d2h_pageable", totals().to_host.pageable)
      .add("d2d", totals().bytes_within_device)
      .text();
}

std::string report_json() {
  return JsonObject()
      .add("pid", static_cast<std::size_t>(getpid()))
      .raw("live", live_json())
      .raw("bytes", bytes_json())
      .raw("calls", calls_json())
      .add("most_device_bytes", totals().most_device_bytes)
      .add("most_busy_streams", totals().most_busy_streams)
      .add("operations_computed", totals().operations_computed)
      .add("operations_skipped", totals().operations_skipped)
      .add("spinning_waits", totals().spinning_waits)
      .raw("blocking_sync", totals().blocking_sync ? "true" : "false")
      .text();
}

[[gnu::destructor]] void check_for_leaks() {
  const std::lock_guard lock(big_lock());
  if (!calls.empty()) {
    caller().function = "exit";
    write_report();
    require(live == decltype(live){}, "leaked %s", live_json().c_str());
  }
}

}  // namespace

Totals& totals() {
  static Totals state;
  return state;
}

std::size_t count_call(std::string_view function) {
  const std::size_t count = ++calls[function];
  if (count == 1) {
    write_report();
  }
  return count;
}

void count_acquired(Resource resource) {
  ++live[static_cast<std::size_t>(resource)];
  write_report();
}

void count_released(Resource resource) {
  --live[static_cast<std::size_t>(resource)];
  write_report();
}

void write_report() {
  const std::string path(settings::report_path());
  if (path.empty()) {
    return;
  }
  // One write, so that the lines of several processes do not mix.
  const std::string line = report_json() + "\n";
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  require(file >= 0 && write(file, line.data(), line.size()) == std::ssize(line), "cannot write %s",
          path.c_str());
  close(file);
}

}  // namespace cuda_double
