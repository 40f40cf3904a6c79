// What a kernel's name, and the operator that launched it, say of its library and its arithmetic.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace funnel {

bool is_collective(std::string_view kernel);

struct KernelKind {
  // Such as "cuDNN", or "other".
  std::string library;
  // Only of matrix products, convolutions and attention, and only if the name shows them.
  std::string precision;
  std::optional<bool> tensor_cores;

  auto operator<=>(const KernelKind&) const = default;
};

KernelKind kind_of_kernel(std::string_view kernel, std::string_view op, bool is_amd);

// Without its return type, namespaces, template arguments and parameters.
std::string short_kernel_name(std::string_view kernel);

}  // namespace funnel
