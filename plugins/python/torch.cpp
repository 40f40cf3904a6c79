#include "torch.hpp"

namespace funnel::python {

Declaration declare_torch(bool on_gpu) {
  Declaration declaration{
      .stage = "torch",
      .backend = on_gpu ? "cuda" : "cpu",
      .help = "Runs a whole torchvision or timm model with random weights, in your PyTorch.",
      .role = FUNNEL_ROLE_BATCH,
      .takes = FUNNEL_KIND_IMAGE | FUNNEL_KIND_TENSOR,
      .params = {
          Param::text("network", "resnet50", "Its name. timm/NAME takes timm's if both have it."),
          Param::text("mode", "training", "training adds the loss, gradients and a step of SGD.")
              .choices({"training", "inference"}),
          on_gpu ? Param::text("precision", "auto",
                               "fp16 and bf16 are mixed precision. auto is fp16 on tensor cores.")
                       .choices({"fp32", "tf32", "fp16", "bf16", "auto"})
                 : Param::text("precision", "auto", "bf16 is mixed precision, and auto is fp32.")
                       .choices({"fp32", "bf16", "auto"}),
          Param::boolean("channels_last", on_gpu ? "true" : "false",
                         "Keep the weights and batches in NHWC order.")
              .tuning(),
          Param::boolean("compile", "false", "Use torch.compile. Compiling is not timed.").tuning(),
          interpreter_param()}};
  if (on_gpu) {
    declaration.priority = 100;
    declaration.resource = FUNNEL_RESOURCE_GPU;
    declaration.takes_memory = FUNNEL_MEMORY_ANY;
  }
  return declaration;
}

Settings torch_settings(const Setup& setup, bool on_gpu) {
  return model_settings(setup, setup.text("network"),
                        {{"network", setup.text("network")},
                         {"device", on_gpu ? "cuda:" + std::to_string(setup->device) : "cpu"},
                         {"training", setup.text("mode") == "training"},
                         {"precision", setup.text("precision")},
                         {"channels_last", setup.boolean("channels_last")},
                         {"compiled", setup.boolean("compile")},
                         {"reads_batch", setup->input->memory != FUNNEL_MEMORY_DEVICE}});
}

void configure_torch(const Setup& setup, funnel_traits& traits, bool on_gpu) {
  // For its checks.
  torch_settings(setup, on_gpu);
  traits.flags |= FUNNEL_TRAIT_TAKES_ANY_BATCH;
  // Another process cannot read this one's device memory.
  if (setup->input->memory != FUNNEL_MEMORY_DEVICE) {
    traits.flags |= FUNNEL_TRAIT_SHARES_BUFFERS;
    traits.takes_memory = FUNNEL_MEMORY_HOST;
  }
  if (setup.text("mode") == "inference") {
    traits.flags |= FUNNEL_TRAIT_REPORTS_LATENCY;
  }
}

}  // namespace funnel::python
