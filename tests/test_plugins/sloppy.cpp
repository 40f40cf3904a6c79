// Copies its input, with a chosen fault that no call reports, or a habit that only looks like one.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "funnel/plugin.hpp"

namespace {

class Sloppy {
 public:
  struct Shared {
    explicit Shared(const funnel::Setup& setup) : how(setup.text("how")) {}
    ~Shared() {
      if (how == "crash_in_close" || (how == "crash_with_threads" && workers > 1)) {
        std::abort();
      }
    }
    std::string how;
    std::atomic<int> workers = 0;
  };

  static funnel::Declaration declare() {
    return {.stage = "sloppy",
            .backend = BACKEND,
            .role = ROLE,
            .flags = FUNNEL_TRAIT_KEEPS_FORMAT,
            .takes = FUNNEL_KIND_IMAGE,
            .takes_memory = MEMORY,
            .params = {funnel::Param::text("how", "not", "")}};
  }

  Sloppy(const funnel::Setup& setup, Shared& shared) : how_(shared.how) {
    ++shared.workers;
    if (how_ == "only_small" && setup->image_size > 100) {
      throw funnel::BadInput("too large for me");
    }
  }

  void process(const funnel::Call& call) {
    if (call->input->memory == FUNNEL_MEMORY_DEVICE) {
      call.pass_input();
      return;
    }
    funnel_buffer format = *call->input;
    if (how_ == "transpose") {
      std::swap(format.shape[0], format.shape[1]);
    } else if (how_ == "short_batch") {
      format.shape[0] = 1;
    }
    const auto output = call.output(format, how_ == "padded" ? 64 : 0).bytes();
    const auto input = call.input().bytes();
    std::ranges::copy(input.first(output.size() - (how_ == "last_byte" ? 1 : 0)), output.begin());
    write_more(input, output);
    hold_more();
  }

 private:
  void write_more(std::span<const std::uint8_t> input, std::span<std::uint8_t> output) {
    if (how_ == "change_input") {
      ++const_cast<std::uint8_t&>(input[5]);
    } else if (how_ == "overrun") {
      std::fill_n(output.data() + output.size(), 3, 0);
    } else if (how_ == "padded") {
      std::fill_n(output.data() + output.size(), -output.size() % 64, 0);
    } else if (how_ == "random") {
      std::ranges::generate(output, [this] { return static_cast<std::uint8_t>(dice_() >> 8U); });
    }
  }

  void hold_more() {
    constexpr std::size_t kMapped = 65536;
    if (how_ == "leak") {
      lost_ = std::malloc(100);
    } else if (how_ == "leak_mapped") {
      lost_ = mmap(nullptr, kMapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      std::fill_n(static_cast<char*>(lost_), kMapped, 1);
    } else if (how_ == "log") {
      log_.emplace_back();
    } else if (how_ == "cache" && cache_.size() < 100) {
      cache_.emplace_back(1000, 'x');
    } else if (how_ == "slow_scratch") {
      // malloc keeps a freed block of each new size.
      lost_ = std::malloc(1024 - (16 * (calls_++ % 64)));
      std::free(lost_);
      std::this_thread::sleep_for(std::chrono::milliseconds(60));
    }
  }

  std::string how_;
  std::minstd_rand dice_;
  std::size_t calls_ = 0;
  void* volatile lost_ = nullptr;
  std::vector<std::array<char, 64>> log_;
  std::deque<std::string> cache_;
};

}  // namespace

FUNNEL_PLUGIN(Sloppy)
