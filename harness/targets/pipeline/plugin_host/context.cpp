#include "targets/pipeline/plugin_host/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <string_view>

#include "base/error.hpp"
#include "base/url.hpp"
#include "core/spec/format.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"
#include "targets/pipeline/plugin_host/run_state.hpp"

namespace funnel {

namespace {

// Runs a host function. A failure is kept for check, and the plugin gets the fallback.
template <typename Result, typename Body>
Result deferring_errors(funnel_context* context, Result fallback, const Body& body) noexcept {
  try {
    return body();
  } catch (...) {
    if (!context->error) {
      context->error = std::current_exception();
    }
    return fallback;
  }
}

template <typename Body>
void deferring_errors(funnel_context* context, const Body& body) noexcept {
  deferring_errors(context, false, [&body] {
    body();
    return true;
  });
}

std::string_view text_of(const char* text) { return text == nullptr ? "" : text; }

template <typename Type>
const Type& param(const funnel_context* context, const char* name) {
  const auto found = context->spec->params.find(text_of(name));
  if (found == context->spec->params.end()) {
    throw std::logic_error(
        fmt::format("read the parameter \"{}\", which has no value", text_of(name)));
  }
  if (!std::holds_alternative<Type>(found->second)) {
    throw std::logic_error(fmt::format("read the parameter \"{}\" as the wrong type", name));
  }
  return std::get<Type>(found->second);
}

OutputRequest& request_of(const funnel_context* context) {
  if (context->request == nullptr) {
    throw std::logic_error("used a function outside process that works only there");
  }
  return *context->request;
}

double checked_amount(const funnel_context* context, double amount) {
  request_of(context);
  if (!std::isfinite(amount) || amount < 0) {
    throw std::logic_error(fmt::format("reported {} as a time or count", amount));
  }
  return amount;
}

void add_to(Reported::Sums& sums, std::string_view name, double amount) {
  const auto found =
      std::ranges::find(sums, name, [](const auto& sum) -> std::string_view { return sum.first; });
  if (found == sums.end()) {
    sums.emplace_back(name, amount);
  } else {
    found->second += amount;
  }
}

void set_message(funnel_context* context, const char* message) {
  deferring_errors(context,
                   [&] { context->message = without_secrets(std::string(text_of(message))); });
}

void set_fact(funnel_context* context, const char* key, const char* value) {
  deferring_errors(context, [&] {
    const std::scoped_lock lock(context->notes->mutex);
    context->notes->facts[std::string(text_of(key))] = text_of(value);
  });
}

void warn(funnel_context* context, const char* id, const char* message) {
  deferring_errors(context, [&] {
    constexpr std::size_t kMostKept = 20;
    const std::scoped_lock lock(context->notes->mutex);
    std::vector<Warning>& warnings = context->notes->warnings;
    const Warning warning{std::string(text_of(id)), std::string(text_of(message))};
    if (warnings.size() < kMostKept && std::ranges::count(warnings, warning) == 0) {
      warnings.push_back(warning);
    }
  });
}

std::int32_t param_is_set(funnel_context* context, const char* name) {
  return context->spec->params.contains(text_of(name)) ? 1 : 0;
}

std::int64_t param_int(funnel_context* context, const char* name) {
  return deferring_errors(context, std::int64_t{0}, [&]() -> std::int64_t {
    const auto found = context->spec->params.find(text_of(name));
    if (found != context->spec->params.end() && std::holds_alternative<bool>(found->second)) {
      return std::get<bool>(found->second) ? 1 : 0;
    }
    return param<std::int64_t>(context, name);
  });
}

double param_float(funnel_context* context, const char* name) {
  return deferring_errors(context, 0.0, [&] { return param<double>(context, name); });
}

const char* param_string(funnel_context* context, const char* name) {
  return deferring_errors<const char*>(context, "",
                                       [&] { return param<std::string>(context, name).c_str(); });
}

funnel_buffer checked_output(const OutputRequest& request, const funnel_buffer* wanted,
                             std::uint64_t alignment) {
  if (wanted == nullptr || alignment > kPageBytes || std::popcount(alignment) > 1) {
    throw std::logic_error("asked for an output without a format, or with a bad alignment");
  }
  funnel_buffer buffer = format_of(*wanted);
  if (!pack(buffer) || !matches(*request.declared, buffer)) {
    throw std::logic_error(fmt::format("asked for {} as output, but declared {}",
                                       format_text(buffer), format_text(*request.declared)));
  }
  if (request.declared->memory != FUNNEL_MEMORY_HOST && !request.can_supply) {
    throw std::logic_error(fmt::format("its output is in {} memory, which takes the extension {}",
                                       memory_text(request.declared->memory),
                                       FUNNEL_EXTENSION_MEMORY));
  }
  return buffer;
}

const funnel_buffer* allocate_output(funnel_context* context, const funnel_buffer* wanted,
                                     std::uint64_t alignment) {
  return deferring_errors<const funnel_buffer*>(context, nullptr, [&] {
    OutputRequest& request = request_of(context);
    funnel_buffer& buffer = request.buffer = checked_output(request, wanted, alignment);
    if (request.slot != nullptr && alignment == 0 && matches(*request.slot, buffer)) {
      point_into(buffer, *request.slot, 0);
      request.given = OutputRequest::Given::slot;
    } else {
      buffer.flags = context->spec->is_batch() ? FUNNEL_BUFFER_BATCH : 0;
      request.block->hold(buffer, *request.source, alignment);
      request.given = OutputRequest::Given::block;
    }
    return &buffer;
  });
}

void pass_input(funnel_context* context) {
  deferring_errors(context, [&] { request_of(context).given = OutputRequest::Given::input; });
}

void set_label(funnel_context* context, std::int64_t label) {
  deferring_errors(context, [&] {
    if (context->spec->is_batch()) {
      throw std::logic_error("set the label of a whole batch");
    }
    request_of(context).packet->labels[0] = label;
  });
}

void add_counter(funnel_context* context, const char* name, double amount) {
  deferring_errors(context, [&] {
    add_to(context->reported.counters, text_of(name), checked_amount(context, amount));
  });
}

void add_part_time(funnel_context* context, const char* name, double seconds) {
  deferring_errors(context, [&] {
    add_to(context->reported.part_seconds, text_of(name), checked_amount(context, seconds));
  });
}

void add_device_time(funnel_context* context, double seconds) {
  deferring_errors(context,
                   [&] { context->reported.device_seconds += checked_amount(context, seconds); });
}

void add_cpu_time(funnel_context* context, double seconds) {
  deferring_errors(context,
                   [&] { context->reported.cpu_seconds += checked_amount(context, seconds); });
}

void add_time_without_core(funnel_context* context, double queued, double stolen) {
  deferring_errors(context, [&] {
    context->reported.queued_seconds += checked_amount(context, queued);
    context->reported.stolen_seconds += checked_amount(context, stolen);
    context->reported.delegates = true;
  });
}

const funnel_buffer* add_output(funnel_context* context, const funnel_buffer* wanted) {
  return deferring_errors<const funnel_buffer*>(context, nullptr, [&] {
    const OutputRequest& request = request_of(context);
    if (request.fan_out == nullptr) {
      throw std::logic_error("used add_output without FUNNEL_TRAIT_FANS_OUT");
    }
    FanOut& given = *request.fan_out;
    FanOut::Item& item =
        given.count < given.items.size() ? given.items[given.count] : given.items.emplace_back();
    item.buffer = checked_output(request, wanted, 0);
    item.block.hold(item.buffer, *request.source);
    item.label = request.packet->labels[0];
    ++given.count;
    return &item.buffer;
  });
}

const funnel_buffer* sample(funnel_context* context, std::uint64_t index) {
  return deferring_errors<const funnel_buffer*>(context, nullptr, [&] {
    const std::vector<funnel_buffer>& samples = request_of(context).packet->samples;
    if (index >= samples.size()) {
      throw std::logic_error(
          fmt::format("used sample {} of a ragged batch of {}", index, samples.size()));
    }
    return &samples[index];
  });
}

void skip_sample(funnel_context* context, std::uint64_t index, const char* reason) {
  if (sample(context, index) != nullptr) {
    deferring_errors(context, [&] { (*context->request->skipped)[index] = text_of(reason); });
  }
}

void attach(funnel_context* context, const void* data, std::uint64_t bytes) {
  deferring_errors(context, [&] {
    auto& attachments = request_of(context).packet->attachments;
    attachments.resize(std::max<std::size_t>(attachments.size(), 1));
    attachments[0] =
        bytes == 0 ? nullptr
                   : std::make_shared<const std::string>(static_cast<const char*>(data), bytes);
  });
}

const void* attached(funnel_context* context, std::uint64_t index, std::uint64_t* bytes) {
  *bytes = 0;
  return deferring_errors<const void*>(context, nullptr, [&]() -> const void* {
    const auto& attachments = request_of(context).packet->attachments;
    if (index >= attachments.size() || !attachments[index]) {
      return nullptr;
    }
    *bytes = attachments[index]->size();
    return attachments[index]->data();
  });
}

std::int32_t begin_request(funnel_context* context, std::uint64_t items, double rate) {
  return deferring_errors(context, 0, [&] {
    Exchange exchange{.items = items};
    if (!context->notes->requests.begin(checked_amount(context, rate), exchange)) {
      return 0;
    }
    request_of(context).exchange = exchange;
    return 1;
  });
}

void end_request(funnel_context* context, std::uint32_t reply, const char* cause,
                 double pause_seconds) {
  deferring_errors(context, [&] {
    std::optional<Exchange> exchange = std::exchange(request_of(context).exchange, std::nullopt);
    if (!exchange) {
      throw std::logic_error("ended a request that had not begun");
    }
    exchange->reply = reply;
    context->notes->requests.end(*exchange, without_secrets(std::string(text_of(cause))),
                                 checked_amount(context, pause_seconds));
  });
}

const void* get_extension(const char* name) {
  static const funnel_progress_extension progress{
      sizeof progress, 0, [](const char* text) { show_progress(text_of(text)); }};
  static const funnel_fan_out_extension fan_out{sizeof fan_out, 0, add_output};
  static const funnel_ragged_extension ragged{sizeof ragged, 0, sample, skip_sample};
  static const funnel_attachments_extension attachments{sizeof attachments, 0, attach, attached};
  static const funnel_traffic_extension traffic{sizeof traffic, 0, add_traffic};
  static const funnel_requests_extension requests{sizeof requests, 0, begin_request, end_request};
  static const remote::RunStateExtension state{run_state};
  for (const auto& [known, extension] :
       {std::pair<std::string_view, const void*>{FUNNEL_EXTENSION_PROGRESS, &progress},
        {FUNNEL_EXTENSION_FAN_OUT, &fan_out},
        {FUNNEL_EXTENSION_RAGGED, &ragged},
        {FUNNEL_EXTENSION_ATTACHMENTS, &attachments},
        {FUNNEL_EXTENSION_TRAFFIC, &traffic},
        {FUNNEL_EXTENSION_REQUESTS, &requests},
        {remote::kRunStateExtension, &state}}) {
    if (text_of(name) == known) {
      return extension;
    }
  }
  return nullptr;
}

ErrorKind kind_of(funnel_status status) {
  switch (status) {
    case FUNNEL_UNAVAILABLE:
      return ErrorKind::unavailable;
    case FUNNEL_OUT_OF_MEMORY:
      return ErrorKind::out_of_memory;
    case FUNNEL_BAD_INPUT:
      return ErrorKind::bad_input;
    default:
      return ErrorKind::failed;
  }
}

}  // namespace

void Reported::clear() {
  for (Sums* sums : {&counters, &part_seconds}) {
    for (auto& sum : *sums) {
      sum.second = 0;
    }
  }
  device_seconds = 0;
  cpu_seconds = 0;
  queued_seconds = 0;
  stolen_seconds = 0;
}

const funnel_host& host_functions() {
  static const funnel_host host{sizeof host,     FUNNEL_INTERFACE_VERSION,
                                get_extension,   set_message,
                                set_fact,        warn,
                                param_is_set,    param_int,
                                param_float,     param_string,
                                allocate_output, pass_input,
                                set_label,       add_counter,
                                add_part_time,   add_device_time,
                                add_cpu_time,    add_time_without_core};
  return host;
}

}  // namespace funnel

void funnel_context::check(funnel_status status) {
  using funnel::Error;
  if (error) {
    try {
      std::rethrow_exception(std::exchange(error, nullptr));
    } catch (const Error& cause) {
      throw Error(cause.kind(), cause.what(), cause.stage().empty() ? spec->name : cause.stage());
    } catch (const std::exception& cause) {
      throw Error(funnel::ErrorKind::failed, cause.what(), spec->name);
    } catch (...) {
      throw Error(funnel::ErrorKind::failed, "threw something that is not a std::exception",
                  spec->name);
    }
  }
  if (status != FUNNEL_OK) {
    throw Error(funnel::kind_of(status),
                message.empty() ? fmt::format("returned status {} without a message", status)
                                : std::exchange(message, {}),
                spec->name);
  }
}
