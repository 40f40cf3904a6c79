#pragma once

#include <cstddef>
#include <cstdlib>
#include <string_view>

// The environment's knobs. They are read at each use, so a test may change them as it goes.
namespace cuda_double::settings {

inline std::string_view text(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

inline double number(const char* variable, double fallback) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? fallback : std::strtod(value, nullptr);
}

inline int device_count() { return static_cast<int>(number("CUDA_DOUBLE_DEVICES", 1)); }
inline int compute_capability() { return static_cast<int>(number("CUDA_DOUBLE_CC", 90)); }
inline long delay_microseconds() { return static_cast<long>(number("CUDA_DOUBLE_DELAY_US", 0)); }
inline double most_flop_computed() { return number("CUDA_DOUBLE_SKIP_ABOVE_MFLOP", 50) * 1e6; }
inline std::string_view report_path() { return text("CUDA_DOUBLE_REPORT"); }
inline std::string_view failures() { return text("CUDA_DOUBLE_FAIL"); }
inline std::string_view wrong_function() { return text("CUDA_DOUBLE_WRONG"); }

inline long launch_microseconds() { return static_cast<long>(number("CUDA_DOUBLE_LAUNCH_US", 0)); }
inline bool is_slow(std::string_view way) { return text("CUDA_DOUBLE_SLOW") == way; }

inline std::size_t memory_bytes() {
  return static_cast<std::size_t>(number("CUDA_DOUBLE_MEMORY_MB", 16384) * 1024 * 1024);
}

inline bool has_bf16() { return compute_capability() >= 80; }
inline bool has_tf32() { return compute_capability() >= 80 && text("NVIDIA_TF32_OVERRIDE") != "0"; }

}  // namespace cuda_double::settings
