#include "model_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/json.hpp"
#include "base/text.hpp"

namespace funnel::request {

namespace {

// Of the same server: only the end of the path changes.
std::optional<std::string> metadata_url(std::string url, bool is_kserve) {
  const std::string_view verb = is_kserve ? "/infer" : ":predict";
  const std::size_t end = std::min(url.find('?'), url.size());
  const std::size_t path = url.find('/', url.find("://") + 3);
  if (!std::string_view(url).substr(0, end).ends_with(verb) || end - verb.size() <= path) {
    return std::nullopt;
  }
  return url.replace(end - verb.size(), verb.size(), is_kserve ? "" : "/metadata");
}

std::vector<ModelInput> kserve_inputs(const Json& metadata) {
  std::vector<ModelInput> inputs;
  for (const Json& input : metadata.at("inputs")) {
    inputs.push_back({input.at("name"), input.at("datatype"), input.at("shape").get<Shape>()});
  }
  return inputs;
}

std::vector<ModelInput> tensorflow_inputs(const Json& metadata) {
  static const std::map<std::string, std::string> renamed{{"FLOAT", "FP32"},
                                                          {"DOUBLE", "FP64"},
                                                          {"HALF", "FP16"},
                                                          {"BFLOAT16", "BF16"},
                                                          {"STRING", "BYTES"}};
  const Json& signatures = metadata.at("metadata").at("signature_def").at("signature_def");
  std::vector<ModelInput> inputs;
  for (const auto& [name, input] : signatures.at("serving_default").at("inputs").items()) {
    const std::string type = replaced(input.at("dtype"), "DT_", "");
    Shape shape;
    for (const Json& dimension : input.at("tensor_shape").value("dim", Json::array())) {
      // Protocol buffers write a 64-bit number as text.
      const Json& size = dimension.at("size");
      shape.push_back(size.is_string() ? std::strtoll(size.get<std::string>().c_str(), nullptr, 10)
                                       : size.get<std::int64_t>());
    }
    inputs.push_back({name, renamed.contains(type) ? renamed.at(type) : type, shape});
  }
  return inputs;
}

}  // namespace

std::string shape_text(const Shape& shape) { return replaced(dump(shape), ",", ", "); }

std::string ModelInput::text() const { return printable(datatype) + " " + shape_text(shape); }

void ModelInput::state_facts(const Setup& setup) const {
  const std::size_t rank = shape.size();
  const bool takes_files = datatype == "BYTES";
  if (takes_files || datatype.find("INT") != std::string::npos) {
    setup.fact(FUNNEL_FACT_SERVER_TAKES, takes_files ? "files" : "pixels");
  }
  if (rank == 3 && !takes_files) {
    setup.fact(FUNNEL_FACT_SERVER_BATCH_SIZE, "1");
  } else if (rank > 0 && shape[0] > 0) {
    setup.fact(FUNNEL_FACT_SERVER_BATCH_SIZE, std::to_string(shape[0]));
  }
  // That is the height or the width, wherever the channels are.
  if (rank >= 3 && shape[rank - 2] > 0) {
    setup.fact(FUNNEL_FACT_SERVER_IMAGE_SIZE, std::to_string(shape[rank - 2]));
  }
}

std::optional<ModelInput> read_model_input(Server& server, bool is_kserve,
                                           const std::string& wanted) {
  const std::optional<std::string> url = metadata_url(server.url, is_kserve);
  const std::optional<std::string> reply = url ? Client(server).fetch(*url) : std::nullopt;
  std::vector<ModelInput> inputs;
  try {
    const Json metadata = Json::parse(reply.value_or(""));
    inputs = is_kserve ? kserve_inputs(metadata) : tensorflow_inputs(metadata);
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  if (inputs.empty()) {
    return std::nullopt;
  }
  const auto named = std::ranges::find(inputs, wanted, &ModelInput::name);
  if (wanted.empty() ? inputs.size() == 1 : named != inputs.end()) {
    return wanted.empty() ? inputs.front() : *named;
  }
  std::vector<std::string> names;
  std::ranges::transform(inputs, std::back_inserter(names), &ModelInput::name);
  throw BadInput(fmt::format(
      "the model takes {}. Funnel sends one input: name it with \"input\" if the others are "
      "optional, or use the format json",
      printable(listed(names))));
}

}  // namespace funnel::request
