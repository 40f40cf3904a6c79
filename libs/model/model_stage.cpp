#include "model/model_stage.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "base/clock.hpp"
#include "model/self_check.hpp"

namespace funnel::model {

namespace {

constexpr const char* kTf32Override = "NVIDIA_TF32_OVERRIDE";

bool reads_input(const Setup& setup) {
  return setup.boolean("use_input") && !setup.input_is_generated();
}

Model model_of(const Family& family, const Setup& setup) {
  const funnel_buffer& input = *setup->input;
  const bool known = input.rank > 0 && std::ranges::min(setup.input().shape()) > 0;
  const bool usable = reads_input(setup) && known && is_model_dtype(input.dtype);
  Model model = family.plan(setup, usable ? &input : nullptr);
  std::ranges::for_each(model.layers, sizes_of);
  return model;
}

// A library would run another precision without a word, and the figure would be mislabelled.
Precision precision_on(const DeviceInfo& device, const Setup& setup) {
  constexpr int kFirstWithTensorCores = 70;
  constexpr int kFirstWithTf32 = 80;
  const std::string name = setup.text("precision");
  if (name == "auto") {
    return device.capability >= kFirstWithTensorCores ? Precision::fp16 : Precision::fp32;
  }
  if ((name == "tf32" || name == "bf16") && device.capability < kFirstWithTf32) {
    throw Unavailable(device.name + " has no " + name + ", which needs compute capability 8.0");
  }
  if (const char* forced = std::getenv(kTf32Override); forced != nullptr && device.capability > 0) {
    if (name == (std::string(forced) == "0" ? "tf32" : "fp32")) {
      throw Unavailable(std::string(kTf32Override) + "=" + forced + " overrules " + name +
                        ". Unset it");
    }
  }
  return precision_named(name);
}

// They take their input as the model does, so that a conversion is checked only where it is used.
std::vector<Model> trials_of(const Family& family, const Model& model, Precision precision) {
  std::vector<Model> trials = family.trials(model);
  for (Model& trial : trials) {
    trial.gradients_are_checked = true;
    trial.intake->dtype = model.intake ? model.intake->dtype : dtype_of(precision);
    if (!model.intake) {
      trial.intake->strides = trial.intake->packed_strides();
    }
  }
  return trials;
}

std::string shape_text(const funnel_buffer& format) {
  std::string text;
  for (const std::int64_t size : Input(format).shape()) {
    text += (text.empty() ? "" : "×") + std::to_string(size);
  }
  return text;
}

void report_model(const Setup& setup, const Model& model, const Bench& bench,
                  const DeviceInfo& device) {
  const std::int64_t repeat = setup.integer("repeat");
  setup.fact(FUNNEL_FACT_DESCRIPTION,
             model.description + (repeat > 1 ? " run " + std::to_string(repeat) + " times" : "") +
                 ", " + setup.text("mode") + " in " + name_of(bench.precision) + " on " +
                 (device.bus_id.empty() ? "the CPU" : device.name));
  setup.fact("precision", name_of(bench.precision));
  setup.fact("input", model.intake ? "the batch" : "random data");
  if (!model.caveat.empty()) {
    setup.fact(FUNNEL_FACT_CAVEAT, model.caveat);
  }
  if (model.is_upper_bound) {
    setup.fact(FUNNEL_FACT_UPPER_BOUND, "yes");
  }
  if (!model.item.empty()) {
    setup.fact(FUNNEL_FACT_ITEM, model.item);
  }
  if (const char* forced = std::getenv(kTf32Override)) {
    setup.fact(kTf32Override, forced);
  }
  if (reads_input(setup) && !model.intake) {
    setup.warn("input_not_read",
               std::string(setup->name) + " is given samples of " + shape_text(*setup->input) +
                   ", and its sizes need floating-point ones of " + shape_text(model.wanted_input) +
                   ", so it waits for each batch and computes on random data. If that is what "
                   "you want, set \"use_input\": false.");
  }
}

}  // namespace

Declaration declare_model(const Family& family, const char* backend, bool on_gpu) {
  std::vector<Param> params = family.params();
  params.insert(
      params.end(),
      {Param::text("mode", "inference", "training adds both backward passes.")
           .choices({"inference", "training"}),
       on_gpu ? Param::text("precision", "fp32", "auto is fp16 on a GPU with tensor cores.")
                    .choices({"fp32", "tf32", "fp16", "bf16", "auto"})
              : Param::text("precision", "fp32", "auto is fp32. The others need a GPU.")
                    .choices({"fp32", "auto"}),
       Param::integer("repeat", "1", "Runs for each batch, with one wait at the end.")
           .range(1, 1e6),
       Param::boolean("use_input", "true",
                      "false computes on random data in place of the batch.")});
  Declaration declaration{.stage = family.stage,
                          .backend = backend,
                          .help = family.help,
                          .role = FUNNEL_ROLE_BATCH,
                          .takes = FUNNEL_KIND_TENSOR,
                          .takes_memory = FUNNEL_MEMORY_ANY,
                          .gives = FUNNEL_KIND_TENSOR,
                          .params = params};
  if (on_gpu) {
    declaration.priority = 100;
    declaration.resource = FUNNEL_RESOURCE_GPU;
    declaration.gives_memory = FUNNEL_MEMORY_DEVICE;
  }
  return declaration;
}

void describe_model_input(const Family& family, const Setup& setup, funnel_buffer& input) {
  const Model model = model_of(family, setup);
  input =
      setup.input_is_generated() ? tensor_format(FUNNEL_DTYPE_FLOAT32, {1}) : model.wanted_input;
}

void configure_model(const Family& family, const Tools& tools, const Setup& setup,
                     funnel_traits& traits, funnel_buffer& output) {
  const DeviceInfo device = tools.platform->info(setup->device);
  require_support(*tools.library, device);
  output = model_of(family, setup).output;
  output.dtype = dtype_of(precision_on(device, setup));
  if (reads_input(setup)) {
    traits.takes_memory = traits.gives_memory;
  } else {
    traits.flags |= FUNNEL_TRAIT_IGNORES_DATA;
  }
}

ModelWorker::ModelWorker(const Family& family, const Tools& tools, const Setup& setup)
    : stream_(tools.platform->open(setup->device, setup->cache_bytes)),
      repeat_(setup.integer("repeat")) {
  const DeviceInfo device = tools.platform->info(setup->device);
  const Precision precision = precision_on(device, setup);
  engine_ = tools.library->open(*stream_, precision);
  const Bench bench{stream_.get(), engine_.get(), precision, setup.text("mode") == "training"};
  const Model model = model_of(family, setup);
  setup.fact("self_check", self_check(bench, trials_of(family, model, precision)));

  setup.progress("setting up " + model.description);
  runner_.emplace(bench, model);
  output_ = model.output;
  output_.dtype = dtype_of(precision);
  std::shift_right(output_.shape, output_.shape + ++output_.rank, 1);
  output_.shape[0] = model.batch;

  report_device(setup, device);
  report_model(setup, model, bench, device);
  setup.fact(FUNNEL_FACT_LIBRARY, tools.library->version());
  if (const std::string vectors = tools.library->vector_instructions(); !vectors.empty()) {
    setup.fact("vector_instructions", vectors);
  }
  setup.fact(FUNNEL_FACT_ALGORITHM, runner_->algorithms());
}

void ModelWorker::run(const Call& call) {
  struct {
    const void* input;
    void* output;
    double launch_seconds = 0;
  } batch{call->input->data, call.output(output_).raw().data};
  const double seconds = stream_->complete([this, &batch] {
    const double start = wall_seconds();
    for (std::int64_t turn = 0; turn < repeat_; ++turn) {
      runner_->run(batch.input, batch.output);
    }
    batch.launch_seconds = wall_seconds() - start;
  });
  // A GPU that ends with the last launch has kept pace with them. Launching also takes long when
  // its queue is full, but then it has much left to do.
  constexpr double kLongestTail = 2e-3;
  const bool is_launch_bound =
      seconds > 0 && seconds - batch.launch_seconds < std::min(kLongestTail, 0.2 * seconds);
  const double waited = is_launch_bound ? std::min(batch.launch_seconds, seconds) : 0;
  call.add_device_time(seconds - waited);
  if (is_launch_bound) {
    call.add_counter(FUNNEL_COUNTER_HOST_SECONDS, waited);
  }
  call.add_counter(FUNNEL_COUNTER_FLOPS, runner_->flops() * static_cast<double>(repeat_));
}

}  // namespace funnel::model
