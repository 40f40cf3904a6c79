// A source of whole batches, which it makes in threads of its own.
#include <algorithm>
#include <funnel/plugin.hpp>
#include <random>
#include <thread>
#include <vector>

class Noise {
 public:
  static constexpr std::int64_t kWidth = 4096;

  static funnel::Declaration declare() {
    return {.stage = "noise",
            .backend = "threads",
            .help = "Makes batches of random rows.",
            .role = FUNNEL_ROLE_SOURCE,
            .gives = FUNNEL_KIND_TENSOR};
  }

  struct Shared {
    static void describe_dataset(const funnel::Context& context, funnel_dataset& /*dataset*/) {
      context.fact(FUNNEL_FACT_ITEM, "row");
    }
    static bool gives_batches() noexcept { return true; }
  };

  explicit Noise(const funnel::Setup& setup) : rows_(setup->batch_size), workers_(setup->workers) {}

  // Threads of this process are counted by the harness. Other processes need add_cpu_time.
  void process(const funnel::Call& call) const {
    const auto batch =
        call.output(funnel::tensor_format(FUNNEL_DTYPE_INT64, {rows_, kWidth})).as<std::int64_t>();
    std::vector<std::jthread> threads;
    threads.reserve(workers_);
    for (std::int64_t worker = 0; worker < workers_; ++worker) {
      threads.emplace_back([=, this, seed = call.seed()] {
        std::minstd_rand random(seed + worker);
        for (std::int64_t row = worker; row < rows_; row += workers_) {
          std::ranges::generate(batch.subspan(row * kWidth, kWidth), std::ref(random));
        }
      });
    }
  }

 private:
  std::int64_t rows_;
  std::int64_t workers_;
};

FUNNEL_PLUGIN(Noise)
