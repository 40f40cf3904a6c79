// A batch in the shape and type that the model takes.
#pragma once

#include <funnel/plugin.hpp>
#include <string>

#include "model_input.hpp"

namespace funnel::request {

class Tensor {
 public:
  // Throws BadInput if it cannot be made to fit. It borrows the batch.
  Tensor(const Input& batch, const ModelInput& wanted);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  // In KServe's words.
  [[nodiscard]] const char* datatype() const;
  [[nodiscard]] std::size_t binary_bytes() const;

  // Row by row, and little-endian.
  void append_binary(std::string& body) const;
  // As lists within lists, or as one list.
  void append_json(std::string& body, bool is_nested) const;

 private:
  [[nodiscard]] std::vector<double> values() const;

  Input batch_;
  Shape shape_;
  std::uint32_t dtype_;
  // Whether the channels move to the other end.
  bool is_transposed_ = false;
};

}  // namespace funnel::request
