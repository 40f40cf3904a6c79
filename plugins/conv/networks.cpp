#include "networks.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <string_view>

#include "funnel/cpp/context.hpp"

namespace funnel::model {

namespace {

using Json = nlohmann::json;

FeatureMap output_of(const ConvShape& conv) { return {conv.batch, conv.filters, conv.output()}; }

// As torchvision builds them: a bottleneck strides in its 3×3 layer.
std::vector<Shape> resnet(const FeatureMap& image, std::array<int, 4> blocks, bool bottleneck) {
  std::vector<Shape> layers;
  const auto add = [&layers](const FeatureMap& input, std::int64_t filters, std::int64_t kernel,
                             std::int64_t stride) {
    const ConvShape conv{
        input.batch,      input.channels,          filters, input.size, {kernel, kernel},
        {stride, stride}, {kernel / 2, kernel / 2}};
    layers.emplace_back(conv);
    return output_of(conv);
  };
  FeatureMap map = add(image, 64, 7, 2);
  // Max pooling, which is not run.
  map.size = {(map.size.height + 1) / 2, (map.size.width + 1) / 2};
  std::int64_t width = 64;
  for (const int count : blocks) {
    for (int block = 0; block < count; ++block) {
      const std::int64_t stride = block == 0 && width > 64 ? 2 : 1;
      const FeatureMap input = map;
      map = bottleneck ? add(add(add(input, width, 1, 1), width, 3, stride), 4 * width, 1, 1)
                       : add(add(input, width, 3, stride), width, 3, 1);
      if (map.channels != input.channels) {
        add(input, map.channels, 1, stride);
      }
    }
    width *= 2;
  }
  return layers;
}

class LayerReader {
 public:
  LayerReader(const Json& layer, std::string place) : layer_(&layer), place_(std::move(place)) {
    constexpr std::array<std::string_view, 8> kKeys{"filters", "kernel",   "stride", "padding",
                                                    "groups",  "channels", "size",   "count"};
    if (!layer.is_object()) {
      refuse(R"(a layer is an object, such as {"filters": 64, "kernel": 3}, not )" + layer.dump());
    }
    for (const auto& member : layer.items()) {
      if (std::ranges::count(kKeys, member.key()) == 0) {
        refuse(
            "unknown key \"" + member.key() +
            "\". A layer has filters, kernel, stride, padding, groups, channels, size and count");
      }
    }
  }

  [[nodiscard]] ConvShape shape(const FeatureMap& input) const {
    const Extent kernel = extent("kernel", {3, 3}, 1);
    const ConvShape conv{input.batch,
                         number("channels", input.channels),
                         number("filters", 64),
                         extent("size", input.size, 1),
                         kernel,
                         extent("stride", {1, 1}, 1),
                         extent("padding", {kernel.height / 2, kernel.width / 2}, 0),
                         number("groups", 1)};
    if (conv.channels % conv.groups != 0 || conv.filters % conv.groups != 0) {
      refuse("groups must divide both its " + std::to_string(conv.channels) + " channels and its " +
             std::to_string(conv.filters) + " filters");
    }
    if (conv.padding.height >= kernel.height || conv.padding.width >= kernel.width) {
      refuse("padding must be less than the kernel");
    }
    if (kernel.height > conv.input.height + (2 * conv.padding.height) ||
        kernel.width > conv.input.width + (2 * conv.padding.width)) {
      refuse("the kernel is larger than its padded input of " + std::to_string(conv.input.height) +
             "×" + std::to_string(conv.input.width));
    }
    return conv;
  }

  [[nodiscard]] std::int64_t number(const char* key, std::int64_t fallback) const {
    return layer_->contains(key) ? whole(key, layer_->at(key), 1) : fallback;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw BadInput(place_ + cause); }

  [[nodiscard]] std::int64_t whole(const std::string& key, const Json& value, int least) const {
    constexpr int kMost = 65536;
    if (!value.is_number() || value < least || value > kMost || value != value.get<int>()) {
      refuse(key + " must be a whole number from " + std::to_string(least) + " to " +
             std::to_string(kMost) + ", not " + value.dump());
    }
    return value.get<int>();
  }

  [[nodiscard]] Extent extent(const char* key, Extent fallback, int least) const {
    if (!layer_->contains(key)) {
      return fallback;
    }
    const Json& value = layer_->at(key);
    const bool pair = value.is_array() && value.size() == 2;
    return {whole(key, pair ? value[0] : value, least), whole(key, pair ? value[1] : value, least)};
  }

  const Json* layer_;
  std::string place_;
};

std::vector<Shape> listed_layers(const Json& list, FeatureMap map, bool numbered) {
  constexpr std::size_t kMostLayers = 2000;
  std::vector<Shape> layers;
  for (std::size_t index = 0; index < list.size(); ++index) {
    const LayerReader reader(list[index],
                             numbered ? "network[" + std::to_string(index) + "]: " : "");
    const ConvShape conv = reader.shape(map);
    layers.insert(layers.end(), reader.number("count", 1), conv);
    if (layers.size() > kMostLayers) {
      throw BadInput("a network has at most " + std::to_string(kMostLayers) + " layers");
    }
    map = output_of(conv);
  }
  return layers;
}

std::string title_of(const std::vector<Shape>& layers) {
  if (layers.size() > 1) {
    return std::to_string(layers.size()) + " convolutions";
  }
  const auto& conv = std::get<ConvShape>(layers.front());
  return "one " + std::to_string(conv.kernel.height) + "×" + std::to_string(conv.kernel.width) +
         " convolution from " + std::to_string(conv.channels) + " to " +
         std::to_string(conv.filters) + " channels";
}

}  // namespace

Network network_from(const std::string& json, const FeatureMap& input) {
  const Json given = Json::parse(json);
  if (given == "resnet18") {
    return {"ResNet-18's convolutions", resnet(input, {2, 2, 2, 2}, false)};
  }
  if (given == "resnet50") {
    return {"ResNet-50's convolutions", resnet(input, {3, 4, 6, 3}, true)};
  }
  const bool is_list = given.is_array() && !given.empty();
  if (is_list && std::ranges::all_of(given, &Json::is_string)) {
    throw BadInput("network names one network. Lists of them go under \"sweep\"");
  }
  if (!is_list && !given.is_object()) {
    throw BadInput("network must be resnet18, resnet50 or a list of layers, not " + json);
  }
  const std::vector<Shape> layers =
      listed_layers(is_list ? given : Json::array({given}), input, is_list);
  return {title_of(layers), layers};
}

}  // namespace funnel::model
