// What a stage's callbacks are given, and the exceptions that they may throw.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "funnel/cpp/buffer.hpp"
#include "funnel/plugin.h"

namespace funnel {

// Any other exception fails the sweep point with its message.
template <funnel_status Status>
struct StatusError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
using Skip = StatusError<FUNNEL_SKIP>;
using Unavailable = StatusError<FUNNEL_UNAVAILABLE>;
using OutOfMemory = StatusError<FUNNEL_OUT_OF_MEMORY>;
using BadInput = StatusError<FUNNEL_BAD_INPUT>;
struct EndOfStream {};

// Valid only during the callback that it is given to.
class Context {
 public:
  Context(const funnel_host& host, funnel_context* context) : host_(&host), context_(context) {}

  [[nodiscard]] bool has(const char* name) const {
    return host_->param_is_set(context_, name) != 0;
  }
  [[nodiscard]] bool boolean(const char* name) const { return integer(name) != 0; }
  [[nodiscard]] std::int64_t integer(const char* name) const {
    return host_->param_int(context_, name);
  }
  [[nodiscard]] double number(const char* name) const { return host_->param_float(context_, name); }
  [[nodiscard]] std::string text(const char* name) const {
    return host_->param_string(context_, name);
  }

  void fact(const char* key, const std::string& value) const {
    host_->set_fact(context_, key, value.c_str());
  }
  void warn(const char* id, const std::string& message) const {
    host_->warn(context_, id, message.c_str());
  }
  void progress(const std::string& text) const {
    if (const void* found = host_extension(FUNNEL_EXTENSION_PROGRESS)) {
      static_cast<const funnel_progress_extension*>(found)->show(text.c_str());
    }
  }
  [[nodiscard]] const void* host_extension(const char* name) const {
    return host_->get_extension(name);
  }

 protected:
  template <typename Extension>
  [[nodiscard]] const Extension& required(const char* name) const {
    const void* found = host_extension(name);
    if (found == nullptr) {
      throw Unavailable(std::string("it needs a later Funnel, which has ") + name);
    }
    return *static_cast<const Extension*>(found);
  }
  [[nodiscard]] const funnel_host& host() const { return *host_; }
  [[nodiscard]] funnel_context* context() const { return context_; }

 private:
  const funnel_host* host_;
  funnel_context* context_;
};

// A context with one of the C structs, whose fields are reached by ->, as in setup->image_size.
template <typename Fields>
class ContextWith : public Context {
 public:
  ContextWith(const Context& context, const Fields& fields) : Context(context), fields_(&fields) {}
  const Fields* operator->() const { return fields_; }

 private:
  const Fields* fields_;
};

class Setup : public ContextWith<funnel_setup> {
 public:
  using ContextWith::ContextWith;
  [[nodiscard]] Input input() const { return Input(*(*this)->input); }
  [[nodiscard]] bool input_is_generated() const {
    return ((*this)->flags & FUNNEL_SETUP_INPUT_IS_GENERATED) != 0;
  }
};

class Slice : public ContextWith<funnel_slice> {
 public:
  using ContextWith::ContextWith;
  [[nodiscard]] std::span<const std::uint64_t> ids() const {
    return {(*this)->ids, (*this)->count};
  }
};

using StreamPass = ContextWith<funnel_stream_pass>;

class Call : public ContextWith<funnel_call> {
 public:
  using ContextWith::ContextWith;

  [[nodiscard]] Input input() const { return Input(*(*this)->input); }
  // Of the call's first item, which is the only one outside a batch stage.
  [[nodiscard]] std::uint64_t id() const { return (*this)->ids[0]; }
  [[nodiscard]] std::uint64_t seed() const { return (*this)->seeds[0]; }
  [[nodiscard]] std::int64_t label() const { return (*this)->labels[0]; }
  [[nodiscard]] bool input_was_waiting() const {
    return ((*this)->flags & FUNNEL_CALL_INPUT_WAS_WAITING) != 0;
  }

  [[nodiscard]] Output output(const funnel_buffer& format, std::uint64_t alignment = 0) const {
    return Output(granted(host().allocate_output(context(), &format, alignment)));
  }
  // With FUNNEL_TRAIT_FANS_OUT.
  [[nodiscard]] Output add_output(const funnel_buffer& format) const {
    return Output(granted(required<funnel_fan_out_extension>(FUNNEL_EXTENSION_FAN_OUT)
                              .add_output(context(), &format)));
  }
  // With FUNNEL_TRAIT_TAKES_RAGGED.
  [[nodiscard]] Input sample(std::uint64_t index) const {
    return Input(granted(
        required<funnel_ragged_extension>(FUNNEL_EXTENSION_RAGGED).sample(context(), index)));
  }
  void skip_sample(std::uint64_t index, const std::string& reason) const {
    required<funnel_ragged_extension>(FUNNEL_EXTENSION_RAGGED)
        .skip_sample(context(), index, reason.c_str());
  }
  void attach(std::span<const std::uint8_t> bytes) const {
    required<funnel_attachments_extension>(FUNNEL_EXTENSION_ATTACHMENTS)
        .attach(context(), bytes.data(), bytes.size());
  }
  // Empty if the item has none.
  [[nodiscard]] std::span<const std::uint8_t> attached(std::uint64_t index = 0) const {
    std::uint64_t bytes = 0;
    const void* data = required<funnel_attachments_extension>(FUNNEL_EXTENSION_ATTACHMENTS)
                           .attached(context(), index, &bytes);
    return {static_cast<const std::uint8_t*>(data), bytes};
  }
  // With FUNNEL_TRAIT_SENDS_REQUESTS.
  [[nodiscard]] bool begin_request(std::uint64_t items, double rate = 0) const {
    return required<funnel_requests_extension>(FUNNEL_EXTENSION_REQUESTS)
               .begin(context(), items, rate) != 0;
  }
  void end_request(std::uint32_t reply, const std::string& cause = "",
                   double pause_seconds = 0) const {
    required<funnel_requests_extension>(FUNNEL_EXTENSION_REQUESTS)
        .end(context(), reply, cause.c_str(), pause_seconds);
  }
  void pass_input() const { host().pass_input(context()); }
  void set_label(std::int64_t label) const { host().set_label(context(), label); }

  void add_counter(const char* name, double amount) const {
    host().add_counter(context(), name, amount);
  }
  void add_part_time(const char* name, double seconds) const {
    host().add_part_time(context(), name, seconds);
  }
  void add_device_time(double seconds) const { host().add_device_time(context(), seconds); }
  void add_cpu_time(double seconds) const { host().add_cpu_time(context(), seconds); }
  void add_time_without_core(double queued, double stolen) const {
    host().add_time_without_core(context(), queued, stolen);
  }

 private:
  static const funnel_buffer& granted(const funnel_buffer* buffer) {
    if (buffer == nullptr) {
      throw std::runtime_error("the harness refused the output");
    }
    return *buffer;
  }
};

}  // namespace funnel
