#include "targets/pipeline/plugin_host/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"
#include "targets/pipeline/plugin_host/context.hpp"

namespace funnel {

namespace {

template <typename Struct>
Struct widened(const Struct& theirs) {
  Struct ours{};
  std::memcpy(&ours, &theirs, std::min<std::size_t>(theirs.struct_size, sizeof ours));
  ours.struct_size = sizeof ours;
  return ours;
}

std::string copy_of(const char* text) { return text == nullptr ? "" : text; }

ParamSpec read_param(const funnel_param& param) {
  ParamSpec spec{.name = copy_of(param.name),
                 .type = param.type,
                 .help = copy_of(param.help),
                 .min = param.min,
                 .max = param.max,
                 .flags = param.flags};
  if (!is_identifier(spec.name) || is_harness_key(spec.name)) {
    reject(fmt::format("a parameter may not be named \"{}\"", spec.name));
  }
  if (param.type < FUNNEL_PARAM_BOOL || param.type > FUNNEL_PARAM_JSON) {
    reject(fmt::format("the parameter {} has the unknown type {}", spec.name, param.type));
  }
  for (const char* const* choice = param.choices; choice != nullptr && *choice != nullptr;
       ++choice) {
    spec.choices.emplace_back(*choice);
  }
  if (param.default_value != nullptr) {
    try {
      spec.fallback = parsed_value(spec, param.default_value);
    } catch (const Error& error) {
      reject(fmt::format("the default of {}", error.what()));
    }
  }
  return spec;
}

Descriptor read_descriptor(const std::string& path, const funnel_plugin& plugin) {
  if (plugin.interface_version > FUNNEL_INTERFACE_VERSION) {
    reject(
        fmt::format("it was built for plugin interface {}, and this Funnel has {}; update Funnel",
                    plugin.interface_version, FUNNEL_INTERFACE_VERSION));
  }
  if (plugin.interface_version == 0 || plugin.traits == nullptr || plugin.process == nullptr) {
    reject("it must set struct_size, interface_version, traits and process");
  }
  Descriptor descriptor{.library = path,
                        .stage = copy_of(plugin.stage),
                        .backend = copy_of(plugin.backend),
                        .help = copy_of(plugin.help),
                        .priority = plugin.priority,
                        .traits = widened(*plugin.traits),
                        .describes_input = plugin.describe_input != nullptr};
  const std::string name = fmt::format("{}.{}.so", descriptor.stage, descriptor.backend);
  if (std::filesystem::path(path).filename() != name) {
    reject(fmt::format("by the stage and back end that it declares, it must be named {}", name));
  }
  for (const auto* param = plugin.params; param != nullptr && *param != nullptr; ++param) {
    ParamSpec spec = read_param(widened(**param));
    if (std::ranges::count(descriptor.params, spec.name, &ParamSpec::name) > 0) {
      reject(fmt::format("it declares the parameter {} twice", spec.name));
    }
    descriptor.params.push_back(std::move(spec));
  }
  return descriptor;
}

// What a plugin links follows it in the loader's list.
std::vector<std::string> libraries_beside(void* handle, const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path() / "";
  std::vector<std::string> found;
  link_map* loaded = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  for (loaded = loaded->l_next; loaded != nullptr; loaded = loaded->l_next) {
    if (const std::string file = std::filesystem::path(loaded->l_name).lexically_normal();
        file.starts_with(folder)) {
      found.push_back(file);
    }
  }
  return found;
}

Library open_library(const std::string& path) {
  Library library;
  library.handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library.handle == nullptr) {
    const std::string cause = dlerror();
    reject(cause.starts_with(path + ": ") ? cause.substr(path.size() + 2) : cause);
  }
  library.own_libraries = libraries_beside(library.handle, path);
  const auto entry = reinterpret_cast<decltype(&funnel_plugin_entry)>(
      dlsym(library.handle, "funnel_plugin_entry"));
  if (entry == nullptr) {
    reject("it does not export funnel_plugin_entry");
  }
  const funnel_plugin* plugin = entry(&host_functions());
  if (plugin == nullptr) {
    reject("its funnel_plugin_entry returned NULL");
  }
  library.plugin = widened(*plugin);
  library.descriptor = read_descriptor(path, library.plugin);
  if (library.plugin.get_extension != nullptr) {
    library.memory = static_cast<const funnel_memory_extension*>(
        library.plugin.get_extension(FUNNEL_EXTENSION_MEMORY));
    library.item_sizes = static_cast<const funnel_item_sizes_extension*>(
        library.plugin.get_extension(FUNNEL_EXTENSION_ITEM_SIZES));
    library.profile = static_cast<const funnel_profile_extension*>(
        library.plugin.get_extension(FUNNEL_EXTENSION_PROFILE));
    library.stream = static_cast<const funnel_stream_extension*>(
        library.plugin.get_extension(FUNNEL_EXTENSION_STREAM));
    library.batch_source = static_cast<const funnel_batch_source_extension*>(
        library.plugin.get_extension(FUNNEL_EXTENSION_BATCH_SOURCE));
  }
  check_traits(library, library.descriptor.traits);
  return library;
}

std::uint32_t activity_id_of(const std::string& path) {
  return activity_id(std::filesystem::path(path).stem().string());
}

}  // namespace

const Library& load_library(const std::string& path) {
  static std::map<std::string, Library> loaded;
  if (!loaded.contains(path)) {
    const InStage loading(activity_id_of(path));
    try {
      loaded.emplace(path, open_library(path));
    } catch (const Error& error) {
      reject(fmt::format("cannot load {}: {}", path, error.what()));
    }
  }
  return loaded.at(path);
}

Descriptor describe_library(const std::string& path) {
  const Library& library = load_library(path);
  Descriptor descriptor = library.descriptor;
  if (library.plugin.probe != nullptr) {
    const InStage probing(activity_id_of(path));
    const StageSpec spec{.name = descriptor.stage};
    Notes notes;
    funnel_context context{.spec = &spec, .notes = &notes};
    try {
      context.check(context.invoke(library.plugin.probe));
    } catch (const Error& error) {
      descriptor.unavailable = error.what();
    }
  }
  return descriptor;
}

void check_traits(const Library& library, const funnel_traits& traits) {
  if (traits.role > FUNNEL_ROLE_SOURCE || traits.resource > FUNNEL_RESOURCE_NETWORK ||
      traits.takes_kinds > FUNNEL_KIND_ANY || traits.takes_memory > FUNNEL_MEMORY_ANY ||
      traits.gives_kind > FUNNEL_KIND_TENSOR || std::popcount(traits.gives_kind) > 1 ||
      traits.gives_memory > FUNNEL_MEMORY_DEVICE) {
    reject("its traits hold an unknown role, resource, kind or memory");
  }
  if (traits.role == FUNNEL_ROLE_SOURCE && library.plugin.describe_dataset == nullptr) {
    reject("a source needs describe_dataset");
  }
  if (traits.role != FUNNEL_ROLE_SOURCE && traits.takes_kinds == FUNNEL_KIND_NONE) {
    reject("it is not a source, so it must declare the kinds of input that it takes");
  }
  const bool is_batch = traits.role == FUNNEL_ROLE_BATCH;
  if ((traits.flags & (is_batch ? FUNNEL_TRAIT_FANS_OUT : FUNNEL_TRAIT_TAKES_RAGGED)) != 0) {
    reject(is_batch ? "a batch stage cannot fan out"
                    : "only a batch stage can take a ragged batch");
  }
  if (const funnel_stream_extension* stream = library.stream;
      (stream != nullptr &&
       (stream->parts == nullptr || stream->rewind == nullptr || stream->last_id == nullptr)) ||
      (library.batch_source != nullptr && library.batch_source->gives_batches == nullptr)) {
    reject("its extension for a stream or for whole batches lacks a function");
  }
  const bool supplies_input = (traits.flags & FUNNEL_TRAIT_SUPPLIES_INPUT_MEMORY) != 0;
  if (supplies_input && traits.takes_memory > FUNNEL_MEMORY_PINNED) {
    reject("the memory that it supplies for its input must be host or pinned memory");
  }
  if ((supplies_input || traits.gives_memory != FUNNEL_MEMORY_HOST) &&
      (library.memory == nullptr || library.memory->allocate == nullptr ||
       library.memory->release == nullptr)) {
    reject("it supplies memory, but lacks the extension " FUNNEL_EXTENSION_MEMORY);
  }
}

}  // namespace funnel
