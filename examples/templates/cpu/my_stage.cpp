#include <algorithm>
#include <cstdint>
#include <funnel/plugin.hpp>

// Each worker has a Stage of its own.
struct Stage {
  static funnel::Declaration declare() {
    return {.stage = "my_stage",
            .backend = "cpu",
            .help = "Inverts the bright values of an image.",
            .flags = FUNNEL_TRAIT_KEEPS_FORMAT,
            .takes = FUNNEL_KIND_IMAGE,
            .params = {funnel::Param::integer("above", "128", "The threshold.").range(0, 255)}};
  }

  explicit Stage(const funnel::Setup& setup) : above(setup.integer("above")) {}

  // This is what is timed. The input is read-only, and the output starts uninitialised.
  void process(const funnel::Call& call) const {
    const funnel::Output output = call.output(call.input().raw());
    std::ranges::transform(call.input().bytes(), output.bytes().begin(),
                           [this](int value) { return value > above ? 255 - value : value; });
  }

  std::int64_t above;
};

FUNNEL_PLUGIN(Stage)
