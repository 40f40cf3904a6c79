// What a served model takes, by its server's metadata.
#pragma once

#include <cstdint>
#include <funnel/plugin.hpp>
#include <optional>
#include <string>
#include <vector>

#include "client.hpp"

namespace funnel::request {

using Shape = std::vector<std::int64_t>;

struct ModelInput {
  std::string name;
  // In KServe's words, such as "FP32" or "BYTES". Each of the two is empty if it is not known.
  std::string datatype;
  // With -1 where any size will do.
  Shape shape;

  // "FP32 [-1, 3, 224, 224]".
  [[nodiscard]] std::string text() const;
  void state_facts(const Setup& setup) const;
};

std::string shape_text(const Shape& shape);

// Nullopt if the server does not say. Throws BadInput if the model needs more than one input,
// unless `wanted` names one.
std::optional<ModelInput> read_model_input(Server& server, bool is_kserve,
                                           const std::string& wanted);

}  // namespace funnel::request
