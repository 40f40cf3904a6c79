// Loads a plugin and checks what it declares.
#pragma once

#include <string>
#include <vector>

#include "core/spec/descriptor.hpp"
#include "funnel/plugin.h"

namespace funnel {

struct Library {
  void* handle = nullptr;
  // A copy at this harness's size, so that fields which the plugin lacks read as zero.
  funnel_plugin plugin{};
  Descriptor descriptor;
  // Those that it links, and that lie in its own folder or below.
  std::vector<std::string> own_libraries;
  const funnel_memory_extension* memory = nullptr;
  const funnel_item_sizes_extension* item_sizes = nullptr;
  const funnel_profile_extension* profile = nullptr;
  const funnel_stream_extension* stream = nullptr;
  const funnel_batch_source_extension* batch_source = nullptr;
};

// Loads each file once, and never unloads it. Rejects one that is not a sound plugin.
const Library& load_library(const std::string& path);

// Its descriptor, with the answer of its probe.
Descriptor describe_library(const std::string& path);

// Rejects traits that make no sense, or that the library lacks the functions for.
void check_traits(const Library& library, const funnel_traits& traits);

}  // namespace funnel
