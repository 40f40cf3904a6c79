// A plugin made of a family of models (conv, gemm, rnn) and a back end.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "funnel/plugin.hpp"
#include "model/runner.hpp"

namespace funnel::model {

struct Family {
  const char* stage;
  const char* help;
  std::vector<Param> (*params)();
  // input describes one sample of known shape, or is null.
  Model (*plan)(const Setup& setup, const funnel_buffer* input);
  // Small problems for the self-check, like the model in all but size.
  std::vector<Model> (*trials)(const Model& model);
};

// Those of a back end that exists on this machine.
struct Tools {
  Platform* platform;
  Library* library;
};

Declaration declare_model(const Family& family, const char* backend, bool on_gpu);
void describe_model_input(const Family& family, const Setup& setup, funnel_buffer& input);
void configure_model(const Family& family, const Tools& tools, const Setup& setup,
                     funnel_traits& traits, funnel_buffer& output);

class ModelWorker {
 public:
  ModelWorker(const Family& family, const Tools& tools, const Setup& setup);
  void run(const Call& call);

 private:
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Engine> engine_;
  std::optional<Runner> runner_;
  funnel_buffer output_{};
  std::int64_t repeat_;
};

// Backend has kName, kOnGpu, a type Shared, and tools(), which may throw Unavailable.
template <const Family& TheFamily, typename Backend>
class ModelStage {
 public:
  using Shared = typename Backend::Shared;

  static Declaration declare() { return declare_model(TheFamily, Backend::kName, Backend::kOnGpu); }
  static void probe(const Context& /*context*/) { Backend::tools(); }
  static void describe_input(const Setup& setup, funnel_buffer& input) {
    describe_model_input(TheFamily, setup, input);
  }
  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& output) {
    configure_model(TheFamily, Backend::tools(), setup, traits, output);
  }

  explicit ModelStage(const Setup& setup) : worker_(TheFamily, Backend::tools(), setup) {}
  void process(const Call& call) { worker_.run(call); }

 private:
  ModelWorker worker_;
};

}  // namespace funnel::model
