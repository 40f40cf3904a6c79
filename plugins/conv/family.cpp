#include "family.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "networks.hpp"

namespace funnel::model {

namespace {

constexpr std::array kLayerKeys{"filters", "kernel", "stride", "padding", "groups", "channels"};

std::vector<Param> params() {
  const auto size = [](const char* name, double least, const char* help) {
    return Param::integer(name, nullptr, help).range(least, 65536).optional();
  };
  return {Param::json("network", nullptr,
                      "resnet18, resnet50, or a list of layers, each an object with the keys "
                      "below. Without it, the stage is one layer.")
              .optional(),
          size("filters", 1, "The layer's output channels; 64 if left out."),
          size("kernel", 1, "The kernel's side; 3 if left out."),
          size("stride", 1, "1 if left out."),
          size("padding", 0, "Half the kernel if left out."),
          size("groups", 1, "1 if left out."),
          size("channels", 1, "The layer's input channels; if left out, the input's, or 3.")};
}

std::string network_json(const Setup& setup) {
  std::string members;
  for (const char* key : kLayerKeys) {
    if (setup.has(key) && setup.has("network")) {
      throw BadInput(std::string("give network or ") + key + ", not both");
    }
    if (setup.has(key)) {
      members +=
          (members.empty() ? "\"" : ",\"") + (key + ("\":" + std::to_string(setup.integer(key))));
    }
  }
  return setup.has("network") ? setup.text("network") : "{" + members + "}";
}

Model model_of(const std::vector<Shape>& layers) {
  const auto& first = std::get<ConvShape>(layers.front());
  const auto& last = std::get<ConvShape>(layers.back());
  return {.layers = layers,
          .wanted_input = tensor_format(FUNNEL_DTYPE_FLOAT32,
                                        {first.channels, first.input.height, first.input.width},
                                        FUNNEL_LAYOUT_CHW),
          .output = tensor_format(FUNNEL_DTYPE_FLOAT32,
                                  {last.output().height, last.output().width, last.filters},
                                  FUNNEL_LAYOUT_HWC),
          .batch = first.batch};
}

Conversion intake_of(const ConvShape& conv, const funnel_buffer& input) {
  const auto [height, width] = conv.input;
  Conversion intake{{conv.batch, height, width, conv.channels},
                    {conv.channels * height * width, width, 1, height * width},
                    input.dtype};
  if (input.layout == FUNNEL_LAYOUT_HWC) {
    intake.strides = intake.packed_strides();
  }
  return intake;
}

Model plan(const Setup& setup, const funnel_buffer* input) {
  FeatureMap image{setup->batch_size, 3, {setup->image_size, setup->image_size}};
  const bool is_image = input != nullptr && input->rank == 3;
  if (is_image) {
    const std::int64_t* shape = input->shape;
    image = input->layout == FUNNEL_LAYOUT_HWC
                ? FeatureMap{image.batch, shape[2], {shape[0], shape[1]}}
                : FeatureMap{image.batch, shape[0], {shape[1], shape[2]}};
  }
  const Network network = network_from(network_json(setup), image);
  Model model = model_of(network.layers);
  const auto& first = std::get<ConvShape>(model.layers.front());
  if (is_image && first.channels == image.channels && first.input == image.size) {
    model.intake = intake_of(first, *input);
  }
  model.description = network.title;
  model.caveat = "Only convolutions are timed, so this is an upper bound on the model's speed.";
  model.is_upper_bound = true;
  return model;
}

std::vector<Model> trials(const Model& model) {
  // No two sizes of the first agree, so no swapped pair can pass. The second suits tensor cores.
  std::vector<ConvShape> shapes{{2, 3, 5, {11, 9}, {3, 2}, {2, 1}, {1, 0}},
                                {3, 8, 16, {5, 7}, {3, 3}, {1, 1}, {1, 1}}};
  if (std::ranges::any_of(
          model.layers, [](const Shape& layer) { return std::get<ConvShape>(layer).groups > 1; })) {
    shapes.push_back({2, 6, 9, {5, 7}, {3, 3}, {1, 1}, {1, 1}, 3});
  }
  std::vector<Model> models;
  for (const ConvShape& shape : shapes) {
    Model& trial = models.emplace_back(model_of({shape}));
    trial.intake = intake_of(shape, trial.wanted_input);
  }
  return models;
}

}  // namespace

const Family kConv{"conv",
                   "Runs one convolution, or all of a network's. It times nothing else, so its "
                   "rate is an upper bound on the model's speed.",
                   params, plan, trials};

}  // namespace funnel::model
