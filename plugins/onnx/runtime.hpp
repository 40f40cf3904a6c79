// ONNX Runtime's C interface. Its wheel has no header, and the interface is one table of functions
// that only ever grows, so the few that Funnel needs are called by their places in it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>

#include "funnel/plugin.hpp"

namespace funnel::onnx {

enum class Function : std::uint16_t {
  get_error_message = 2,
  create_env = 3,
  disable_telemetry_events = 6,
  create_session = 7,
  run = 9,
  create_session_options = 10,
  enable_profiling = 14,
  set_session_graph_optimization_level = 23,
  set_intra_op_num_threads = 24,
  session_get_input_count = 30,
  session_get_output_count = 31,
  session_get_input_type_info = 33,
  session_get_input_name = 36,
  session_get_output_name = 37,
  create_tensor_with_data_as_ort_value = 49,
  cast_type_info_to_tensor_info = 55,
  get_tensor_element_type = 60,
  get_dimensions_count = 61,
  get_dimensions = 62,
  create_memory_info = 68,
  allocator_free = 76,
  get_allocator_with_default_options = 78,
  release_status = 93,
  release_memory_info = 94,
  release_session = 95,
  release_value = 96,
  release_type_info = 98,
  release_session_options = 100,
  session_end_profiling = 110,
  add_session_config_entry = 130,
  session_options_append_execution_provider_cuda_v2 = 204,
  create_cuda_provider_options = 205,
  update_cuda_provider_options = 206,
  release_cuda_provider_options = 208,
  get_model_editor_api = 291,
};

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Handle = std::shared_ptr<void>;

class Runtime {
 public:
  // The one that the stage's parameters lead to, loaded once. Throws Unavailable.
  static const Runtime& of(const Setup& setup);
  explicit Runtime(const std::filesystem::path& library);

  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] const std::filesystem::path& library() const { return library_; }
  [[nodiscard]] void* environment() const { return environment_; }

  // The arguments must have the C function's own types. Throws Failure with its message.
  template <typename... Arguments>
  void call(Function function, Arguments... arguments) const {
    check(entry<void*, Arguments...>(function)(arguments...));
  }
  // For a function whose last argument receives the answer.
  template <typename Answer, typename... Arguments>
  Answer ask(Function function, Arguments... arguments) const {
    Answer answer{};
    call(function, arguments..., &answer);
    return answer;
  }
  // A session that tells the model's inputs, but may not be able to run. Throws Failure.
  [[nodiscard]] void* session_to_look_at(const char* file, void* options) const;
  [[nodiscard]] Handle owned(void* object, Function release) const {
    return {object, entry<void, void*>(release)};
  }
  // For a function that ends with an allocator and the text that it gives.
  template <typename... Arguments>
  std::string text(Function function, Arguments... arguments) const {
    void* allocator = ask<void*>(Function::get_allocator_with_default_options);
    char* letters = ask<char*>(function, arguments..., allocator);
    std::string copy = letters;
    call(Function::allocator_free, allocator, static_cast<void*>(letters));
    return copy;
  }

 private:
  template <typename Result, typename... Arguments>
  [[nodiscard]] auto entry(Function function) const -> Result (*)(Arguments...) {
    return reinterpret_cast<Result (*)(Arguments...)>(table_[static_cast<int>(function)]);
  }
  void check(void* status) const;

  std::filesystem::path library_;
  void* const* table_ = nullptr;
  // The model editor's table, which came with version 1.22.
  void* const* editor_ = nullptr;
  std::string version_;
  void* environment_ = nullptr;
};

}  // namespace funnel::onnx
