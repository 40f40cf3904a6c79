// The harness's side of a callback: the functions in funnel_host, and the state behind them.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/spec/notes.hpp"
#include "core/spec/point_spec.hpp"
#include "funnel/plugin.h"
#include "targets/pipeline/plugin_host/memory.hpp"
#include "targets/pipeline/plugin_host/request_log.hpp"
#include "targets/pipeline/plugin_host/scratch.hpp"

namespace funnel {

// Any of a stage's threads may add to these.
struct Notes {
  std::mutex mutex;
  Facts facts;
  std::vector<Warning> warnings;
  RequestLog requests;
};

// Sums of what a stage reports from its calls. Names stay when the sums are cleared, so that adding
// to them allocates nothing.
struct Reported {
  using Sums = std::vector<std::pair<std::string, double>>;
  Sums counters;
  Sums part_seconds;
  double device_seconds = 0;
  double cpu_seconds = 0;
  double queued_seconds = 0;
  double stolen_seconds = 0;
  // Whether the stage waits for another thread or process, which those two are of.
  bool delegates = false;

  void clear();
};

// Where one call to process puts its output.
struct OutputRequest {
  const funnel_buffer* declared = nullptr;
  MemorySource* source = nullptr;
  // Whether the stage can make memory other than the host's.
  bool can_supply = false;
  Block* block = nullptr;
  // A place in a batch, used instead of the block if the output has its format.
  const funnel_buffer* slot = nullptr;
  // The input, whose label and attachments the stage may change.
  Packet* packet = nullptr;
  // Null unless the stage fans out.
  FanOut* fan_out = nullptr;
  // The reasons for a ragged batch's skipped samples, by index.
  std::map<std::size_t, std::string>* skipped = nullptr;

  enum class Given : std::uint8_t { nothing, input, block, slot };
  Given given = Given::nothing;
  funnel_buffer buffer{};
  // The call's request to a server, while that is under way.
  std::optional<Exchange> exchange;
};

const funnel_host& host_functions();

}  // namespace funnel

struct funnel_context {
  const funnel::StageSpec* spec = nullptr;
  funnel::Notes* notes = nullptr;
  // Set during process only.
  funnel::OutputRequest* request = nullptr;
  funnel::Reported reported;
  std::string message;
  // From a host function, which cannot throw through the plugin.
  std::exception_ptr error;

  // Runs a callback, and keeps for check an exception that a plugin lets out against the rules.
  template <typename Callback, typename... Arguments>
  funnel_status invoke(Callback callback, Arguments... arguments) noexcept {
    try {
      return callback(this, arguments...);
    } catch (...) {
      error = std::current_exception();
      return FUNNEL_FAILED;
    }
  }

  // Throws an Error that names the stage, unless the callback that has just returned succeeded.
  void check(funnel_status status);
};
