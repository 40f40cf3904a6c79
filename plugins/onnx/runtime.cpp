#include "runtime.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "base/clock.hpp"
#include "base/command.hpp"
#include "base/interpreter.hpp"
#include "base/text.hpp"

namespace funnel::onnx {

namespace {

constexpr const char* kFinder = R"(import glob, importlib.util, os
package = importlib.util.find_spec("onnxruntime").submodule_search_locations[0]
sys.stdout.buffer.write(os.fsencode(glob.glob(glob.escape(package) + "/capi/libonnxruntime.so*")[0])))";

std::string library_of(const std::string& interpreter) {
  constexpr double kMostSeconds = 30;
  const Finished found =
      run_until(wall_seconds() + kMostSeconds, python_command(interpreter, kFinder));
  if (found.status != 0) {
    throw Unavailable(interpreter +
                      " has no ONNX Runtime, or one too old to hold libonnxruntime.so. Run pip "
                      "install -U onnxruntime (or onnxruntime-gpu), or give --python.");
  }
  return found.output;
}

}  // namespace

const Runtime& Runtime::of(const Setup& setup) {
  static std::mutex mutex;
  static std::map<std::string, Runtime> loaded;
  const std::scoped_lock lock(mutex);
  if (setup.has("library")) {
    return loaded.try_emplace(setup.text("library"), setup.text("library")).first->second;
  }
  const std::optional<std::string> given =
      setup.has("interpreter") ? std::optional(setup.text("interpreter")) : std::nullopt;
  const std::optional<std::string> interpreter = find_interpreter(given, setup->config_dir);
  if (!interpreter) {
    throw BadInput(no_interpreter_text(given));
  }
  if (!loaded.contains(*interpreter)) {
    loaded.try_emplace(*interpreter, library_of(*interpreter));
  }
  return loaded.at(*interpreter);
}

Runtime::Runtime(const std::filesystem::path& library) : library_(library) {
  constexpr std::uint32_t kInterface = 17;
  constexpr int kLogOnlyFatal = 4;
  struct Base {
    void* const* (*table)(std::uint32_t version);
    const char* (*version)();
  };
  // Funnel connects to nothing but the user's dataset.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* start = handle == nullptr ? nullptr : dlsym(handle, "OrtGetApiBase");
  if (start == nullptr) {
    throw Unavailable(std::string("cannot load ONNX Runtime: ") + dlerror());
  }
  const Base* base = reinterpret_cast<const Base* (*)()>(start)();
  version_ = std::string("ONNX Runtime ") + base->version();
  table_ = base->table(kInterface);
  if (table_ == nullptr) {
    throw Unavailable(version_ + " is too old: Funnel needs 1.17 or later");
  }
  // Asking for a newer table than it has would print an error.
  constexpr long kFirstWithEditor = 22;
  if (std::strtol(version_.c_str() + version_.find('.') + 1, nullptr, 10) >= kFirstWithEditor) {
    editor_ = entry<void* const*>(Function::get_model_editor_api)();
  }
  environment_ = ask<void*>(Function::create_env, kLogOnlyFatal, "funnel");
  call(Function::disable_telemetry_events, environment_);
}

// An ordinary session needs a kernel for each node, and the CPU lacks some that the GPU has. The
// editor's session only reads the graph.
void* Runtime::session_to_look_at(const char* file, void* options) const {
  if (editor_ == nullptr) {
    return ask<void*>(Function::create_session, environment_, file, options);
  }
  constexpr int kCreateModelEditorSession = 15;
  using Create = void* (*)(void*, const char*, void*, void**);
  void* session = nullptr;
  check(reinterpret_cast<Create>(editor_[kCreateModelEditorSession])(environment_, file, options,
                                                                     &session));
  return session;
}

void Runtime::check(void* status) const {
  if (status == nullptr) {
    return;
  }
  const Handle owner = owned(status, Function::release_status);
  const std::string message(trim(entry<const char*, void*>(Function::get_error_message)(status)));
  if (mentions_any(message, {"Failed to allocate memory", "out of memory", "bad_alloc"})) {
    throw OutOfMemory("out of memory: " + message);
  }
  throw Failure(message);
}

}  // namespace funnel::onnx
