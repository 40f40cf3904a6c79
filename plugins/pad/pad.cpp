// Stacks sequences of different lengths into one batch, with zeros after each.
#include <algorithm>
#include <funnel/plugin.hpp>

namespace {

class Pad {
 public:
  static funnel::Declaration declare() {
    return {.stage = "pad",
            .backend = "native",
            .help = "Pads or cuts sequences to one length, and stacks them.",
            .role = FUNNEL_ROLE_BATCH,
            .flags = FUNNEL_TRAIT_TAKES_RAGGED,
            .takes = FUNNEL_KIND_TENSOR,
            .gives = FUNNEL_KIND_TENSOR,
            .params = {
                funnel::Param::integer("steps", "400", "The length of every sequence in the batch.")
                    .range(1, 1e9)}};
  }

  static void configure(const funnel::Setup& setup, funnel_traits& /*traits*/,
                        funnel_buffer& output) {
    output = *setup->input;
    output.shape[0] = setup.integer("steps");
  }

  explicit Pad(const funnel::Setup& setup) : steps_(setup.integer("steps")) {}

  void process(const funnel::Call& call) const {
    const funnel_buffer& first = call.sample(0).raw();
    if (first.rank >= FUNNEL_MAX_RANK) {
      throw funnel::BadInput("its sequences have too many dimensions");
    }
    funnel_buffer format =
        funnel::tensor_format(first.dtype, {static_cast<std::int64_t>(call->count), steps_});
    format.rank = first.rank + 1;
    std::copy_n(first.shape + 1, first.rank - 1, format.shape + 2);
    const std::span<std::uint8_t> batch = call.output(format).bytes();
    const std::size_t row_bytes = batch.size() / call->count;
    for (std::uint64_t index = 0; index < call->count; ++index) {
      const funnel::Input sequence = call.sample(index);
      if (sequence.raw().dtype != first.dtype ||
          !std::ranges::equal(sequence.shape().subspan(1), call.sample(0).shape().subspan(1))) {
        throw funnel::BadInput("its sequences differ in more than their first dimension");
      }
      const std::span<std::uint8_t> row = batch.subspan(index * row_bytes, row_bytes);
      const auto kept = sequence.bytes().first(std::min(row_bytes, sequence.bytes().size()));
      std::fill(std::ranges::copy(kept, row.begin()).out, row.end(), 0);
      call.add_counter(FUNNEL_COUNTER_PADDING, static_cast<double>(std::max<std::int64_t>(
                                                   steps_ - sequence.shape()[0], 0)));
      if (sequence.shape()[0] > steps_) {
        call.warn("sequences_cut",
                  "Some sequences are longer than \"steps\" of pad, and were cut.");
      }
    }
    call.add_counter(FUNNEL_COUNTER_PLACES,
                     static_cast<double>(steps_) * static_cast<double>(call->count));
  }

 private:
  std::int64_t steps_;
};

}  // namespace

FUNNEL_PLUGIN(Pad)
