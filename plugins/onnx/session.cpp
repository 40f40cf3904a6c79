#include "session.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/files.hpp"
#include "model/cuda/library_search.hpp"

namespace funnel::onnx {

namespace {

void append_cuda(const Runtime& runtime, void* options, int gpu) {
  const Handle cuda = runtime.owned(runtime.ask<void*>(Function::create_cuda_provider_options),
                                    Function::release_cuda_provider_options);
  const std::string number = std::to_string(gpu);
  const std::array<const char*, 2> setting{"device_id", number.c_str()};
  runtime.call(Function::update_cuda_provider_options, cuda.get(), setting.data(), &setting[1],
               std::size_t{1});
  runtime.call(Function::session_options_append_execution_provider_cuda_v2, options, cuda.get());
}

// The provider asks for these by name only once a node needs them, and never asks twice.
void load_optional_libraries(const std::filesystem::path& packages) {
  for (const char* name :
       {"libcudnn.so.9", "libcufft.so.11", "libcufft.so.12", "libnvrtc.so.12", "libnvrtc.so.13"}) {
    try {
      cuda::load_by_name(name, packages);
    } catch (const Unavailable&) {
      // If the model needs it, ONNX Runtime will say so.
      continue;
    }
  }
}

// Its CUDA provider does not look for NVIDIA's libraries where pip puts them.
void use_gpu(const Runtime& runtime, void* options, int gpu) {
  const std::filesystem::path packages =
      runtime.library().parent_path().parent_path().parent_path();
  load_optional_libraries(packages);
  for (std::set<std::string> sought;;) {
    try {
      append_cuda(runtime, options, gpu);
      return;
    } catch (const Failure& failure) {
      const std::string message = failure.what();
      const std::size_t end = message.find(": cannot open shared object file");
      const std::size_t start = message.rfind(' ', end) + 1;
      const std::string name = message.substr(start, end - start);
      if (end == std::string::npos || !sought.insert(name).second) {
        throw Unavailable("ONNX Runtime cannot use the GPU: " + message);
      }
      cuda::load_by_name(name, packages);
    }
  }
}

InputSpec input_of(const Runtime& runtime, void* session, std::size_t index) {
  InputSpec input{runtime.text(Function::session_get_input_name, session, index)};
  const Handle type =
      runtime.owned(runtime.ask<void*>(Function::session_get_input_type_info, session, index),
                    Function::release_type_info);
  void* tensor = runtime.ask<void*>(Function::cast_type_info_to_tensor_info, type.get());
  if (tensor == nullptr) {
    throw BadInput("the model's input \"" + input.name + "\" is not a tensor");
  }
  input.type = runtime.ask<int>(Function::get_tensor_element_type, tensor);
  input.shape.resize(runtime.ask<std::size_t>(Function::get_dimensions_count, tensor));
  runtime.call(Function::get_dimensions, tensor, input.shape.data(), input.shape.size());
  return input;
}

}  // namespace

void require_cuda_provider(const Runtime& runtime) {
  if (!exists(runtime.library().parent_path() / "libonnxruntime_providers_cuda.so")) {
    throw Unavailable(runtime.library().string() +
                      " is a build for the CPU, so it would not use the GPU. Replace onnxruntime "
                      "by onnxruntime-gpu, or give the model \"backend\": \"cpu\".");
  }
}

Session::Session(const Runtime& runtime, const std::string& file, const SessionSettings& settings)
    : runtime_(&runtime) {
  const Handle owner = runtime.owned(runtime.ask<void*>(Function::create_session_options),
                                     Function::release_session_options);
  void* options = owner.get();
  runtime.call(Function::set_intra_op_num_threads, options, settings.threads);
  // Or idle threads would count as work, and take cores from the loader.
  runtime.call(Function::add_session_config_entry, options, "session.intra_op.allow_spinning", "0");
  if (settings.profile_prefix) {
    runtime.call(Function::enable_profiling, options, settings.profile_prefix->c_str());
  } else {
    runtime.call(Function::set_session_graph_optimization_level, options, 0);
  }
  if (settings.gpu) {
    use_gpu(runtime, options, *settings.gpu);
  }
  try {
    session_ = runtime.owned(settings.profile_prefix
                                 ? runtime.ask<void*>(Function::create_session,
                                                      runtime.environment(), file.c_str(), options)
                                 : runtime.session_to_look_at(file.c_str(), options),
                             Function::release_session);
  } catch (const Failure& failure) {
    throw BadInput(runtime.version() + " cannot load the model: " + failure.what());
  }
  void* session = session_.get();
  while (inputs_.size() < runtime.ask<std::size_t>(Function::session_get_input_count, session)) {
    inputs_.push_back(input_of(runtime, session, inputs_.size()));
  }
  while (outputs_.size() < runtime.ask<std::size_t>(Function::session_get_output_count, session)) {
    outputs_.push_back(runtime.text(Function::session_get_output_name, session, outputs_.size()));
  }
  if (inputs_.empty()) {
    throw BadInput(file + " has no input");
  }
}

Handle Session::tensor(const InputSpec& spec, void* data, std::size_t bytes,
                       std::optional<int> gpu) const {
  // The zeros are OrtDeviceAllocator and OrtMemTypeDefault.
  const Handle place =
      runtime_->owned(runtime_->ask<void*>(Function::create_memory_info, gpu ? "Cuda" : "Cpu", 0,
                                           gpu.value_or(0), 0),
                      Function::release_memory_info);
  return runtime_->owned(
      runtime_->ask<void*>(Function::create_tensor_with_data_as_ort_value, place.get(), data, bytes,
                           spec.shape.data(), spec.shape.size(), spec.type),
      Function::release_value);
}

void Session::run(std::span<const Handle> values) const {
  std::vector<const char*> input_names;
  std::vector<void*> inputs;
  for (std::size_t index = 0; index < values.size(); ++index) {
    input_names.push_back(inputs_[index].name.c_str());
    inputs.push_back(values[index].get());
  }
  std::vector<const char*> output_names(outputs_.size());
  std::ranges::transform(outputs_, output_names.begin(), &std::string::c_str);
  std::vector<void*> outputs(outputs_.size());
  runtime_->call(Function::run, session_.get(), static_cast<void*>(nullptr), input_names.data(),
                 inputs.data(), inputs.size(), output_names.data(), outputs.size(), outputs.data());
  for (void* output : outputs) {
    runtime_->owned(output, Function::release_value).reset();
  }
}

std::string Session::end_profile() const {
  return read_file(runtime_->text(Function::session_end_profiling, session_.get())).value_or("");
}

}  // namespace funnel::onnx
