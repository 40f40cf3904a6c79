// Sleeps for as long as a GPU of a given speed would take over a batch.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/precise_sleep.hpp"
#include "funnel/plugin.hpp"

namespace {

using Seconds = std::chrono::duration<double>;
using Time = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

struct Model {
  std::string description;
  double images_per_second;
};

struct Preset {
  const char* name;
  const char* description;
  double images_per_second;
};

// docs/reference/stages.md gives the source of each figure.
constexpr std::array<Preset, 7> kPresets{
    {{"a100", "A100 training ResNet-50", 400 / 0.435},
     {"h100", "H100 training ResNet-50", 400 / 0.224},
     {"v100_amp", "V100 training ResNet-50 in mixed precision", 1200},
     {"a10_amp", "A10 training ResNet-50 in mixed precision", 638},
     {"a100_amp", "A100 training ResNet-50 in mixed precision", 2470},
     {"h100_amp", "H100 training ResNet-50 in mixed precision", 2791},
     {"t4_amp_inference", "T4 serving ResNet-50 in mixed precision", 1198}}};

Model model_of(const funnel::Setup& setup) {
  if (setup.has("images_per_second")) {
    return {"an emulated GPU", setup.number("images_per_second")};
  }
  const Preset& preset = setup.has("preset")
                             ? *std::ranges::find(kPresets, setup.text("preset"), &Preset::name)
                             : kPresets.front();
  return {std::string("an emulated ") + preset.description, preset.images_per_second};
}

// Entries that name one device take turns on it, as on a real one.
class Device {
 public:
  static Device& numbered(int index) {
    static std::mutex registry;
    static std::map<int, Device> devices;
    const std::scoped_lock lock(registry);
    return devices[index];
  }

  // Gives the time at which the work will be done. A real GPU starts on waiting input the moment it
  // is free, however late this thread woke; one that was starved has nothing to make up.
  Time enqueue(Seconds work, bool input_was_waiting) {
    const std::scoped_lock lock(mutex_);
    const Time now = std::chrono::steady_clock::now();
    free_at_ = (input_was_waiting ? free_at_ : std::max(free_at_, now)) + work;
    return free_at_;
  }

 private:
  std::mutex mutex_;
  Time free_at_;
};

class EmulatedGpu {
 public:
  static funnel::Declaration declare() {
    using funnel::Param;
    std::vector<const char*> presets;
    std::ranges::transform(kPresets, std::back_inserter(presets), &Preset::name);
    return {.stage = "emulated_gpu",
            .backend = "sleep",
            .help =
                "Stands in for a model on a GPU by sleeping. It cannot show how a real model "
                "responds to batch size, or the CPU that it uses.",
            .role = FUNNEL_ROLE_BATCH,
            .resource = FUNNEL_RESOURCE_GPU,
            .flags = FUNNEL_TRAIT_KEEPS_FORMAT | FUNNEL_TRAIT_IGNORES_DATA | FUNNEL_TRAIT_EMULATED,
            .takes = FUNNEL_KIND_ANY,
            .takes_memory = FUNNEL_MEMORY_ANY,
            .params = {Param::number("images_per_second", nullptr,
                                     "The model's speed when it never waits.")
                           .range(0.001, 1e9)
                           .optional(),
                       Param::text("preset", nullptr,
                                   "A card's published rate for ResNet-50. Without "
                                   "images_per_second, a100.")
                           .choices(presets)
                           .optional(),
                       Param::number("overhead_us", "0", "Microseconds added to each batch.")
                           .range(0, 3.6e9)}};
  }

  static void configure(const funnel::Setup& setup, funnel_traits& /*traits*/,
                        funnel_buffer& /*output*/) {
    if (setup.has("images_per_second") && setup.has("preset")) {
      throw funnel::BadInput("give images_per_second or preset, not both");
    }
  }

  explicit EmulatedGpu(const funnel::Setup& setup)
      : model_(model_of(setup)),
        overhead_(setup.number("overhead_us") * 1e-6),
        device_(&Device::numbered(setup->device)) {
    funnel::sleep_precisely_on_this_thread();
    std::array<char, 32> rate{};
    std::snprintf(rate.data(), rate.size(), model_.images_per_second < 100 ? "%.3g" : "%.0f",
                  model_.images_per_second);
    const bool has_images =
        setup->input->kind == FUNNEL_KIND_IMAGE || setup->input->layout != FUNNEL_LAYOUT_NONE;
    setup.fact(FUNNEL_FACT_DESCRIPTION,
               model_.description + ", " + rate.data() + (has_images ? " img/s" : " items/s"));
  }

  void process(const funnel::Call& call) {
    const Seconds work =
        Seconds(static_cast<double>(call->count) / model_.images_per_second) + overhead_;
    std::this_thread::sleep_until(device_->enqueue(work, call.input_was_waiting()));
    call.add_device_time(work.count());
    call.pass_input();
  }

 private:
  Model model_;
  Seconds overhead_;
  Device* device_;
};

}  // namespace

FUNNEL_PLUGIN(EmulatedGpu)
