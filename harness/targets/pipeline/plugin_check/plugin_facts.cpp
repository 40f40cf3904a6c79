#include "targets/pipeline/plugin_check/plugin_facts.hpp"

#include <link.h>

#include <span>

#include "targets/pipeline/plugin_host/inner_threads.hpp"
#include "targets/pipeline/plugin_host/instance.hpp"
#include "targets/pipeline/plugin_host/stage.hpp"

namespace funnel {

Facts facts_after_set_up(const StageSpec& spec, const Environment& environment) {
  size_process_pools(std::span(&spec, 1));
  Stage stage(spec, environment);
  const Instance instance(stage, 0);
  return stage.notes().facts;
}

std::vector<std::string> loaded_shared_objects() {
  std::vector<std::string> files;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        return 0;
      },
      &files);
  return files;
}

}  // namespace funnel
