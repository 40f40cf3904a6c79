// A ragged batch: it takes items of any length, and gives one row of letter counts for each.
#include <algorithm>
#include <funnel/plugin.hpp>

struct Letters {
  static constexpr std::int64_t kLetters = 256;

  static funnel::Declaration declare() {
    return {.stage = "letters",
            .backend = "plain",
            .help = "Counts each item's letters.",
            .role = FUNNEL_ROLE_BATCH,
            .flags = FUNNEL_TRAIT_TAKES_RAGGED,
            .takes = FUNNEL_KIND_BYTES,
            .gives = FUNNEL_KIND_TENSOR};
  }

  static void configure(const funnel::Setup& /*setup*/, funnel_traits& /*traits*/,
                        funnel_buffer& output) {
    output = funnel::tensor_format(FUNNEL_DTYPE_FLOAT32, {kLetters});
  }

  static void process(const funnel::Call& call) {
    const auto rows = static_cast<std::int64_t>(call->count);
    const auto counts =
        call.output(funnel::tensor_format(FUNNEL_DTYPE_FLOAT32, {rows, kLetters})).as<float>();
    std::ranges::fill(counts, 0.0F);
    for (std::uint64_t row = 0; row < call->count; ++row) {
      const auto letters = call.sample(row).bytes();
      if (letters.size() == 1) {
        call.skip_sample(row, "it has only one letter");
      }
      for (const std::uint8_t letter : letters) {
        ++counts[(row * kLetters) + letter];
      }
    }
  }
};

FUNNEL_PLUGIN(Letters)
