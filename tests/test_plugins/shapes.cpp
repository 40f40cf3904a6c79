// The shapes of pipeline beyond one item for one index. Each item is four copies of its number.
#include <algorithm>
#include <funnel/plugin.hpp>
#include <limits>

namespace {

[[maybe_unused]] void fill(const funnel::Output& output, std::uint64_t number) {
  std::ranges::fill(output.as<std::uint64_t>(), number);
}

[[maybe_unused]] funnel_buffer item_format() {
  return funnel::tensor_format(FUNNEL_DTYPE_INT64, {4});
}

#if defined(STREAM)
// Shard s has 3 + s items. An item's number holds its epoch, shard and place.
struct Stage {
  static funnel::Declaration declare() {
    return {.stage = "shards",
            .backend = "test",
            .role = FUNNEL_ROLE_SOURCE,
            .gives = FUNNEL_KIND_TENSOR,
            .params = {funnel::Param::integer("shards", "5", "")}};
  }
  struct Shared {
    explicit Shared(const funnel::Setup& setup) : shards(setup.integer("shards")) {}
    static void describe_dataset(const funnel::Context& /*context*/, funnel_dataset& /*dataset*/) {}
    [[nodiscard]] std::uint64_t stream_parts() const noexcept { return shards; }
    std::uint64_t shards;
  };
  Stage(const funnel::Setup& /*setup*/, Shared& shared) : shards(shared.shards) {}
  void rewind(const funnel::StreamPass& given) {
    pass = *given.operator->();
    shard = pass.index;
    place = 0;
  }
  void process(const funnel::Call& call) {
    if (place == 3 + shard) {
      shard += pass.readers;
      place = 0;
    }
    if (shard >= shards) {
      throw funnel::EndOfStream();
    }
    ++place;
    fill(call.output(item_format()), last_id());
    call.set_label(static_cast<std::int64_t>(last_id() % 10));
  }
  [[nodiscard]] std::uint64_t last_id() const noexcept {
    return (pass.epoch * 10'000) + (shard * 100) + place - 1;
  }
  std::uint64_t shards;
  funnel_stream_pass pass{};
  std::uint64_t shard = 0;
  std::uint64_t place = 0;
};
#elif defined(FAN_OUT)
// Gives as many copies as the id's remainder by `modulo`.
struct Stage {
  static funnel::Declaration declare() {
    return {.stage = "copies",
            .backend = "test",
            .flags = FUNNEL_TRAIT_FANS_OUT | FUNNEL_TRAIT_KEEPS_FORMAT,
            .takes = FUNNEL_KIND_TENSOR,
            .params = {funnel::Param::integer("modulo", "4", "")}};
  }
  static void process(const funnel::Call& call) {
    for (std::uint64_t copy = call.id() % call.integer("modulo"); copy > 0; --copy) {
      fill(call.add_output(item_format()), call.input().as<std::uint64_t>()[0]);
    }
  }
};
#elif defined(RAGGED)
// Stacks its samples, and skips those whose id ends in 9.
struct Stage {
  static funnel::Declaration declare() {
    return {.stage = "stack",
            .backend = "test",
            .role = FUNNEL_ROLE_BATCH,
            .flags = FUNNEL_TRAIT_TAKES_RAGGED,
            .takes = FUNNEL_KIND_TENSOR,
            .gives = FUNNEL_KIND_TENSOR};
  }
  static void configure(const funnel::Setup& /*setup*/, funnel_traits& /*traits*/,
                        funnel_buffer& output) {
    output = item_format();
  }
  static void process(const funnel::Call& call) {
    const auto rows = static_cast<std::int64_t>(call->count);
    const auto batch =
        call.output(funnel::tensor_format(FUNNEL_DTYPE_INT64, {rows, 4})).as<std::uint64_t>();
    for (std::uint64_t row = 0; row < call->count; ++row) {
      std::ranges::copy(call.sample(row).as<std::uint64_t>(), batch.subspan(4 * row).begin());
      if (call->ids[row] % 10 == 9) {
        call.skip_sample(row, "it ends in 9");
      }
    }
  }
};
#else
// Whole batches of numbers that count up.
struct Stage {
  static funnel::Declaration declare() {
    return {.stage = "counting",
            .backend = "test",
            .role = FUNNEL_ROLE_SOURCE,
            .gives = FUNNEL_KIND_TENSOR};
  }
  struct Shared {
    static void describe_dataset(const funnel::Context& /*context*/, funnel_dataset& /*dataset*/) {}
    static bool gives_batches() noexcept { return true; }
  };
  explicit Stage(const funnel::Setup& setup) : size(setup->batch_size) {}
  void process(const funnel::Call& call) {
    // Every third is short, as at the end of an epoch, and holds nothing of worth.
    const bool is_short = ++calls % 3 == 0 && size > 1;
    const auto batch =
        call.output(funnel::tensor_format(FUNNEL_DTYPE_INT64, {is_short ? size - 1 : size, 4}))
            .as<std::uint64_t>();
    for (std::size_t place = 0; place < batch.size(); ++place) {
      batch[place] = is_short ? std::numeric_limits<std::uint64_t>::max() : next + (place / 4);
    }
    next += is_short ? 0 : size;
  }
  std::int64_t size;
  std::uint64_t calls = 0;
  std::uint64_t next = 0;
};
#endif

}  // namespace

FUNNEL_PLUGIN(Stage)
