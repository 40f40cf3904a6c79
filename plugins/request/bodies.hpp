// Each format's body. These append to it, and give the headers that go with it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensor.hpp"

namespace funnel::request {

using HeaderLines = std::vector<std::string>;
using Files = std::span<const std::string_view>;

inline constexpr const char* kJsonType = "Content-Type: application/json";

// For a file that is the body by itself.
HeaderLines raw_headers(std::string_view file);
HeaderLines write_form(std::string_view file, const std::string& field, std::string& body);

// TensorFlow Serving's row format.
HeaderLines write_instances(const Tensor& tensor, std::string& body);
HeaderLines write_instances(Files files, std::string& body);

// KServe's version 2, with or without Triton's extension for binary tensors.
HeaderLines write_inference(const Tensor& tensor, const ModelInput& input, bool is_binary,
                            std::string& body);
HeaderLines write_inference(Files files, const ModelInput& input, bool is_binary,
                            std::string& body);

}  // namespace funnel::request
