// What the copies to and from a GPU share.
#pragma once

#include <memory>

#include "funnel/plugin.hpp"
#include "model/cuda/backend.hpp"

namespace funnel::cuda {

class Copy {
 public:
  using Shared = Cuda::Shared;

  static void probe(const Context& /*context*/) { Cuda::modules(); }
  static void describe_input(const Setup& setup, funnel_buffer& input);

 protected:
  static Declaration declaration(const char* stage, const char* help);
  static void configure_copy(const Setup& setup, funnel_traits& traits);
  static bool is_pinned(const Setup& setup) { return setup.text("memory") == "pinned"; }

  Copy(const Setup& setup, model::Direction direction);

  // As many bytes as the call's input has.
  void copy(const Call& call, const void* from) const;
  [[nodiscard]] model::Stream& stream() const { return *stream_; }

 private:
  void check_round_trip(const Setup& setup) const;

  std::unique_ptr<model::Stream> stream_;
  model::Direction direction_;
};

}  // namespace funnel::cuda
